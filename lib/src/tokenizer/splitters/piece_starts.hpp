#pragma once

#include <bit>
#include <cstdint>

#include "base/buffer.hpp"

namespace lmprep {

/// How a text falls into the pieces that BPE takes one at a time: a bit for each byte that starts
/// one, and a bit for the text's end.
class PieceStarts {
 public:
  /// Makes a text of this size one piece.
  void reset(std::size_t text_bytes) {
    words_.resize(text_bytes / 64 + 1);
    std::ranges::fill(words_, 0);
    set(0);
    set(text_bytes);
  }

  void set(std::size_t position) { words_[position / 64] |= std::uint64_t{1} << position % 64; }

  /// The first start after `position`, which must lie within the text.
  std::size_t next(std::size_t position) const {
    std::size_t word = position / 64;
    std::uint64_t bits = words_[word] & ~std::uint64_t{1} << position % 64;
    while (bits == 0) bits = words_[++word];
    return 64 * word + static_cast<std::size_t>(std::countr_zero(bits));
  }

  std::span<std::uint64_t> words() { return words_; }
  std::span<const std::uint64_t> words() const { return words_; }

 private:
  Buffer<std::uint64_t> words_;
};

}  // namespace lmprep
