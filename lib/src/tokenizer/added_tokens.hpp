#pragma once

#include <vector>

#include "tokenizer/bpe_model.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {

/// Finds added tokens as Hugging Face does: the leftmost first, and of those the longest.
class AddedTokenFinder {
 public:
  AddedTokenFinder(Kernel kernel, std::vector<AddedToken> tokens);

  /// If `text` holds any, sets `out` to it with a mark in the place of each, and returns true.
  bool cut_out(const MarkedText& text, MarkedText& out) const;

 private:
  const AddedToken* longest_at_start(std::string_view text) const;

  Kernel kernel_;
  /// Sorted by content.
  std::vector<AddedToken> tokens_;
  std::vector<BytePair> starts_;
};

}  // namespace lmprep
