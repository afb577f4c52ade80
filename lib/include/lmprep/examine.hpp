// Jobs that look inside datasets, whether lmprep, fairseq or Megatron wrote them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/job.hpp"

namespace lmprep {

/// Which dictionary a dataset's ids refer to.
struct DictionaryChoice {
  /// Empty means the one that fairseq's names put beside the dataset.
  std::string dict;
  /// A few of fairseq's tasks add special symbols that no dictionary lists. Empty means what the
  /// manifest says, or none.
  std::string task;
  /// For Megatron's format, which has no dictionary. Empty means the manifest's, where words are needed.
  std::string tokenizer_model = {};
};

struct VerifyOptions {
  /// A directory, or any name of a dataset.
  std::string path;
  DictionaryChoice dictionary;
  /// Rebuilds wrong offsets from the sizes, and keeps the old index as `PREFIX.idx.orig`.
  bool repair = false;
  Resources resources;
};

struct Verdict {
  std::string prefix;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  bool digests_checked = false;
  std::string old_index;  ///< Where the old index is now, if it was repaired.
  std::optional<Message> fault;
  std::optional<std::uint64_t> documents = {};  ///< In Megatron's format.
};

/// A damaged dataset is a verdict with a fault, not an exception.
std::vector<Verdict> verify(const VerifyOptions& options, const Monitor& monitor = {});

struct InspectOptions {
  std::string path;  ///< As for verify().
  DictionaryChoice dictionary;
  std::size_t top = 10;  ///< How many of the commonest tokens to list.
  Resources resources;
};

struct DatasetProfile {
  struct Percentile {
    double percent = 0;
    std::uint64_t length = 0;  ///< By nearest rank; 0 and 100 give the extremes.
  };
  struct LengthBin {
    std::uint64_t shortest = 0;
    std::uint64_t longest = 0;
    std::uint64_t sentences = 0;
  };
  struct Token {
    std::uint32_t id = 0;
    std::string word;  ///< Empty without a dictionary.
    std::uint64_t count = 0;
  };
  struct Coverage {
    std::uint64_t symbols = 0;
    std::uint64_t known_tokens = 0;  ///< Not `<unk>`, were the dictionary cut to this size.
  };

  std::string prefix;
  std::string layout;
  std::string dtype;
  std::string dictionary;  ///< Its path, if there is one.
  std::uint64_t symbols = 0;
  std::uint64_t sentences = 0;
  std::uint64_t tokens = 0;
  std::vector<Percentile> length_percentiles;
  std::vector<LengthBin> length_histogram;
  /// Alignments hold positions, not ids, and have none of the following.
  bool alignments = false;
  std::uint64_t unknown = 0;
  std::vector<Token> commonest;
  std::vector<Coverage> coverage;
  /// In Megatron's format, whose `dictionary` is a tokenizer, and which has no `unknown` or `coverage`.
  std::optional<std::uint64_t> documents;
  /// If there is a loss mask: the tokens that it trains on.
  std::optional<std::uint64_t> trained_tokens = {};
};

std::vector<DatasetProfile> inspect(const InspectOptions& options, const Monitor& monitor = {});

/// Markdown that tells what each dataset at `path` holds, and how it was made, back to the raw files.
std::string data_card(const InspectOptions& options, const Monitor& monitor = {});

struct DecodeOptions {
  std::string prefix;
  DictionaryChoice dictionary;
  /// Sentences [begin, end) from 0, or documents in Megatron's format. `end` may lie past the last.
  std::uint64_t begin = 0;
  std::uint64_t end = UINT64_MAX;
  /// The stored ids, the final `</s>` included, instead of words.
  bool ids = false;
  Resources resources;
  /// Prints a dataset with a loss mask as if it had none.
  bool no_marks = false;
  /// What stands around each run of trained tokens. The same brackets in a document are written as escapes.
  std::string trained_begin = "\u27E6";
  std::string trained_end = "\u27E7";
  /// Joins subwords into the text that they were made of.
  bool remove_bpe = false;
  /// Makes every line JSON, with the row's origin and metadata. Warns if the encoding has changed the text.
  bool origins = false;
};

/// Passes the text to `write` in order, in pieces of whole words: a sentence a line, without its
/// final `</s>`. Encoding it with the same dictionary gives the dataset again. Megatron's format gives
/// JSON Lines, a document a line. A prefix that names both sides of a pair gives the source, a tab and the
/// target on each line.
void decode(const DecodeOptions& options, const std::function<void(std::string_view)>& write,
            const Monitor& monitor = {});

/// Calls `visit` in order with the texts of each row: one, or a pair's two, or one for each sequence of a
/// document. Nothing is escaped, and ids that end within a character leave bytes that are no UTF-8.
void decode_rows(const DecodeOptions& options, const std::function<void(std::vector<std::string>)>& visit,
                 const Monitor& monitor = {});

struct SearchOptions {
  std::string prefix;
  /// In UTF-8. If the tokenizer would change it, what it would become is sought too, with a warning.
  std::string text;
  /// The text is a pattern in PCRE2's syntax.
  bool regex = false;
  bool ignore_case = false;
  /// The search ends at this many documents.
  std::optional<std::uint64_t> limit = {};
  DictionaryChoice dictionary = {};
  Resources resources = {};
};

/// A document, a sentence or a pair that holds the text.
struct SearchMatch {
  std::uint64_t document = 0;  ///< From 0, over all shards.
  std::string origin;          ///< `FILE:LINE`.
  std::string metadata;        ///< A JSON object.
  std::uint64_t count = 0;     ///< Of matches that do not overlap.
  std::string excerpt;         ///< The first of them with what is around it, in UTF-8.
};

/// Appends the match as a line of JSON.
void append_json_line(const SearchMatch& match, std::string& out);

/// Returns the number of documents whose decoded text holds the text. It passes them to `visit` in order,
/// some at a time. Without `visit` it only counts them, which is faster.
std::uint64_t search(const SearchOptions& options,
                     const std::function<void(std::span<const SearchMatch>)>& visit = {},
                     const Monitor& monitor = {});

}  // namespace lmprep
