// From options to what tokenize reads and writes.
#pragma once

#include <string>
#include <vector>

#include "jobs/tokenize/examples.hpp"
#include "lmprep/tokenize.hpp"
#include "output/output_set.hpp"
#include "scan/document_encoder.hpp"
#include "source/document_input.hpp"

namespace lmprep {

/// What follows from the options and the tokenizer.
struct TokenizePlan {
  std::string directory;
  std::unique_ptr<LoadedTokenizer> tokenizer;
  DocumentFormat input_format = {};
  RecordOptions records = {};
  DocumentRules rules = {};
  bool finds_special_tokens = false;
  Storage storage = {};
  /// In the order of the rules' outputs.
  std::vector<OutputSpec> outputs = {};
  /// The key that each takes its texts from.
  std::vector<std::string> output_keys = {};
  /// What all manifests of the run have in common.
  Manifest manifest = {};
  /// Set for fine-tuning data.
  std::optional<ExampleRules> examples = {};

  ReadOptions reading() const { return input_format.reading(records); }
};

/// Makes every refusal that needs nothing but the tokenizer's files.
TokenizePlan plan_tokenizing(Job& job, const TokenizeOptions& options, bool keep_shards = false);

}  // namespace lmprep
