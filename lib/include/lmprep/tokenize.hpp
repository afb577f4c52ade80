// Documents to subword ids, as Megatron's preprocess_data.py writes them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/job.hpp"
#include "lmprep/text.hpp"
#include "lmprep/texts.hpp"
#include "lmprep/tokenizer.hpp"

namespace lmprep {

class ChatRenderer;

enum class OutputFormat { megatron, nanogpt, llmc, datatrove, olmo, parquet };
/// How ids are stored. `automatic` is what the format's own tool would choose.
enum class Dtype { automatic, uint16, int32 };
/// What decides whether a document is held out.
enum class HoldOutBy {
  record,  ///< All of its line.
  text,    ///< Only its texts, so that equal texts stay on one side.
};

/// The members have the names and meanings of the tool's flags. An empty string is an absent flag.
struct TokenizeOptions {
  std::vector<std::string> input;
  InputFormat input_format = InputFormat::automatic;
  std::vector<std::string> json_keys = {"text"};
  std::uint64_t max_record_bytes = std::uint64_t{256} << 20;
  /// As in TextOptions. `skip` also drops records with bad JSON, a missing key or a wrong type.
  std::string encoding;
  InvalidText errors = InvalidText::strict;
  LineEnds line_ends = LineEnds::any;

  std::string tokenizer_model;
  std::string vocab_file;
  std::string merge_file;
  /// Megatron's name for the kind of tokenizer. It is only checked against the files.
  std::string tokenizer_type;
  /// Leaves out what the tokenizer's post-processor adds, such as a BOS.
  bool tokenizer_hf_no_include_special_tokens = false;
  bool append_eod = false;
  std::string eod_token;

  std::string output_prefix;
  OutputFormat format = OutputFormat::megatron;
  /// The most tokens in one file. Without it there is one, but llm.c's have 100 million tokens each.
  std::optional<std::uint64_t> shard_tokens = {};
  double valid_fraction = 0;
  std::uint64_t seed = 0;
  bool overwrite = false;
  bool sync = false;

  Resources resources;
  Dtype dtype = Dtype::automatic;
  HoldOutBy hold_out_by = HoldOutBy::text;
  /// In place of `input`.
  Texts texts = {};
  /// Starts each text with the BOS, unless it does so anyway.
  bool add_bos = false;
  SpecialStrings special_strings = SpecialStrings::automatic;
  /// What a tiktoken rank file does not say.
  std::string tiktoken_pattern = {};
  std::vector<std::string> tiktoken_special_tokens = {};
  /// In place of `json_keys`: a record is one document of the two texts, with a loss mask on the second.
  std::string prompt_key = {};
  std::string completion_key = {};
  /// Or a record is a chat, and this turns it into text. See lmprep/chats.hpp.
  std::shared_ptr<ChatRenderer> chats = {};
  /// Only the records that meet this condition are read, as in `language == 'en' and score >= 3`.
  std::string where = {};
  /// These keys of each record are stored as its document's metadata.
  std::vector<std::string> keep = {};
};

struct TokenizedDataset {
  std::string key;
  bool held_out = false;
  /// Paths without their suffixes: one, or one for each shard.
  std::vector<std::string> prefixes;
  std::uint64_t documents = 0;
  std::uint64_t sentences = 0;  ///< Megatron calls them sequences.
  std::uint64_t tokens = 0;
};

/// A token that the job added to the texts.
struct SpecialToken {
  std::uint32_t id = 0;
  std::string text;
};

struct TokenizeReport {
  std::vector<TokenizedDataset> datasets;
  std::vector<Message> warnings;
  std::uint64_t skipped_records = 0;
  std::uint64_t text_bytes = 0;  ///< Read in all, after decompression.
  Timings timings;
  std::uint64_t input_files = 0;
  /// What the tokenizer put before each text, such as a BOS, and after it.
  std::vector<SpecialToken> text_start = {};
  std::vector<SpecialToken> text_end = {};
  std::optional<SpecialToken> delimiter = {};
  /// Which trainers apply the loss mask. Empty if there is none.
  std::string mask_readers = {};
  /// Absent if no record was tested.
  std::optional<WhereCounts> where = {};
};

/// Runs the job, with the promises of preprocess().
TokenizeReport tokenize(const TokenizeOptions& options, const Monitor& monitor = {});

}  // namespace lmprep
