#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rows/stored_dataset.hpp"
#include "rows/text/subwords.hpp"

namespace lmprep {

/// The ways in which decoded text may differ from what was encoded.
struct TextChanges {
  bool letter_case = false;
  bool white_space = false;
  bool outer_spaces = false;  ///< Those at a text's start and end.
  bool punctuation = false;   ///< The spaces around it.
  bool unicode_forms = false;
  bool space_marks = false;  ///< SentencePiece's own character for a space.
  bool unknowns = false;

  /// As in "the encoding changes ...". Empty if nothing changes.
  std::string list() const;
};

/// What becomes of a text that is encoded as a dataset's were, and then decoded. That is found by doing it,
/// so no kind of tokenizer needs to be known. What another tool did to the text beforehand cannot be seen.
/// Not thread-safe.
class RoundTrip {
 public:
  /// `subwords` says how a dictionary's words are joined.
  RoundTrip(const StoredDataset& shard, const Subwords& subwords);

  /// For a part of a longer text, with the space on either side of it. A word that a dictionary lacks stays.
  std::string of_part(std::string_view part) const;
  TextChanges changes() const;

  /// What stands for a character that the tokenizer lacks. Empty if it lacks none, or drops them.
  const std::string& unknown() const { return unknown_; }
  /// The first of the words that the dictionary lacks, if there is a dictionary.
  std::optional<std::string> find_missing_word(std::string_view words) const;
  /// Whether spaces were put between words by rules that look at their neighbours.
  bool is_segmented() const { return cleaning_.segment == Segmentation::words; }

 private:
  std::string of_text(std::string_view text) const;
  std::string through_tokenizer(std::string_view text) const;

  std::shared_ptr<const Vocabulary> vocabulary_;
  SubwordKind kind_;
  std::shared_ptr<const LoadedTokenizer> tokenizer_;
  std::unique_ptr<TextEncoder> encoder_;
  TextOptions cleaning_;
  bool has_replaced_words_ = false;
  std::string unknown_;
};

}  // namespace lmprep
