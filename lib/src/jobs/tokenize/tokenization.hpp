// The steps of tokenize(), for it and for its shards.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dataset/format.hpp"
#include "lmprep/tokenize.hpp"
#include "scan/document_encoder.hpp"
#include "scan/scan.hpp"
#include "store/encoded_shards.hpp"

namespace lmprep {

/// What follows from the options and the tokenizer.
struct TokenizePlan {
  struct Dataset {
    std::string key;
    bool held_out = false;
    /// llm.c's shards add their numbers to it.
    std::string stem;
    /// Where --valid-fraction puts documents, if this run holds out none.
    std::string unused_held_out_stem = {};
  };

  std::string directory;
  std::unique_ptr<LoadedTokenizer> tokenizer;
  ReadOptions reading;
  DocumentRules rules;
  /// Always Megatron's layout, from which the flat files are copied.
  Format format;
  /// In the order of the rules.
  std::vector<Dataset> datasets;
  /// What all manifests of the run have in common.
  Manifest manifest;
};

/// With the options that decide bytes, by their flags' names.
Manifest manifest_of(const TokenizeOptions& o);
/// Makes every refusal that needs nothing but the tokenizer's files.
TokenizePlan plan_tokenizing(Job& job, const TokenizeOptions& options);
/// All the inputs as one.
Input find_documents(Job& job, const TokenizeOptions& options);

/// Stages a run's outputs in a Destination for `plan.directory`. The reports lack warnings and timings.
class Tokenization {
 public:
  Tokenization(Job& job, const TokenizeOptions& options, const TokenizePlan& plan, Destination& destination)
      : job_(job), options_(options), plan_(plan), destination_(destination) {}

  /// Throws if an output exists and may not be replaced. To be called again when publishing.
  void check_destination() const;
  TokenizeReport encode(const Input& input);
  /// For a shard, whose Destination is a folder of its own: Megatron's layout, whatever the format.
  TokenizeReport encode_part(const Input& input);
  /// One output from its shards, joined or kept apart. `input` is only listed in the manifests.
  TokenizedDataset assemble(const Input& input, const TokenizePlan::Dataset& dataset,
                            std::span<const EncodedShard> shards, bool keep);

 private:
  TokenizeReport scan_into(const Input& input, std::span<const StagedDataset> outputs);
  Manifest manifest_for(const Input& input, const TokenizedDataset& counts) const;
  /// These two return the stems that they have staged.
  std::vector<std::string> add_indexed(const Input& input, const std::string& stem,
                                       const StagedDataset& files, const TokenizedDataset& counts);
  std::vector<std::string> add_flat(const Input& input, const std::string& stem,
                                    std::span<const std::string> id_files, const TokenizedDataset& counts);
  /// Lists `staged` in `counts`, and retires the dataset's other files, which a trainer's glob would find.
  void supersede(const TokenizePlan::Dataset& dataset, const std::vector<std::string>& staged,
                 TokenizedDataset& counts);
  /// The files of `stem` that are in the destination now, whole or in shards.
  std::vector<std::string> present_stems(const std::string& stem) const;
  /// What an earlier run held out of `dataset`, which would now be trained on too.
  std::vector<std::string> stale_held_out_stems(const TokenizePlan::Dataset& dataset) const;

  Job& job_;
  const TokenizeOptions& options_;
  const TokenizePlan& plan_;
  Destination& destination_;
};

/// For a whole run: throws if all its records were skipped, and warns of empty datasets.
void check_documents(Job& job, const Input& input, const TokenizeReport& report);

}  // namespace lmprep
