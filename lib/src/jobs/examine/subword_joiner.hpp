#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "store/stored_dataset.hpp"

namespace lmprep {

/// Undoes the first step of fairseq's recipes: it makes text of a sentence of subwords. Thread-safe.
class SubwordJoiner {
 public:
  /// The kind of subwords is that of `chosen_model`, if one is named; else that of the model in the
  /// manifest, if it is still there; else what the dictionary shows. `dataset` must have its dictionary.
  SubwordJoiner(Job& job, const StoredDataset& dataset, const std::string& chosen_model);

  /// `words` has single spaces between them.
  void append_text(std::string_view words, std::string& out) const;

 private:
  enum class Kind {
    marked_units,  ///< `@@` ends each unit but a word's last.
    pieces,        ///< SentencePiece's, in which U+2581 stands for a space.
    decimal_ids,   ///< Of `tokenizer_`.
  };

  static Kind kind_in_dictionary(const Vocabulary& vocabulary);
  void append_decoded(std::string_view words, std::string& out) const;

  Kind kind_ = Kind::marked_units;
  std::shared_ptr<const LoadedTokenizer> tokenizer_;
};

}  // namespace lmprep
