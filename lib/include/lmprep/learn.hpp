// Learning a BPE from documents: as `tokenizers`' BpeTrainer does, or as subword-nmt does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/options.hpp"
#include "lmprep/shards.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep {

enum class BpeType {
  byte_level,  ///< A folder for Hugging Face's AutoTokenizer, and for tokenize().
  codes,       ///< One file for subword-nmt, and for PreprocessOptions::subword.
};

/// The members have the names and meanings of the tool's flags. An empty string is an absent flag.
struct LearnBpeOptions {
  /// These are read as TokenizeOptions' are. The texts of all keys are learned together.
  std::vector<std::string> input;
  InputFormat input_format = InputFormat::automatic;
  std::vector<std::string> json_keys = {"text"};
  std::uint64_t max_record_bytes = std::uint64_t{256} << 20;
  std::string encoding;
  InvalidText errors = InvalidText::strict;
  LineEnds line_ends = LineEnds::any;

  BpeType type = BpeType::byte_level;
  /// Set one of these two. The size includes the special tokens and the alphabet.
  std::optional<std::uint32_t> vocab_size;
  std::optional<std::uint32_t> merges;
  /// No rarer pair is merged. Unset means 2 for codes, and else no limit.
  std::optional<std::uint64_t> min_frequency;
  std::vector<std::string> special_tokens;
  /// A byte-level tokenizer whose normalizer, pattern and special tokens the new one gets.
  std::string like;

  std::string output;
  bool overwrite = false;
  bool sync = false;
  Resources resources;
  /// In place of `input`.
  Texts texts = {};
  /// Only the records that meet this condition are read, as in `language == 'en' and score >= 3`.
  std::string where = {};
};

struct LearnBpeReport {
  std::string output;
  /// With the special tokens and the alphabet.
  std::uint64_t vocab_size = 0;
  std::uint64_t merges = 0;
  std::uint64_t distinct_pieces = 0;
  std::uint64_t documents = 0;
  /// The bytes of the documents' texts, and the tokens that the model makes of them.
  std::uint64_t document_bytes = 0;
  std::uint64_t tokens = 0;
  double bytes_per_token = 0;
  std::uint64_t skipped_records = 0;
  std::uint64_t text_bytes = 0;  ///< Read in all, after decompression.
  std::uint64_t input_files = 0;
  std::vector<Message> warnings = {};
  Timings timings = {};
  /// Absent if no record was tested.
  std::optional<WhereCounts> where = {};
};

/// The phase after `scan`. Its Progress counts merges, not bytes.
inline constexpr std::string_view kLearningPhase = "learn";

/// Runs the job, with the promises of preprocess().
LearnBpeReport learn_bpe(const LearnBpeOptions& options, const Monitor& monitor = {});

/// The same in shards, as in shards.hpp. The shards count, and `finish` learns the merges.
ShardStatus plan_shards(const LearnBpeOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning = {}, const Monitor& monitor = {});
std::optional<LearnBpeReport> run_stage(const LearnBpeOptions& options, const Sharding& sharding,
                                        const StageTask& task, const Monitor& monitor = {});

void describe(OptionList& list, LearnBpeOptions& options);

}  // namespace lmprep
