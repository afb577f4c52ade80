#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "base/buffer.hpp"
#include "text/marked_text.hpp"

namespace lmprep {

/// How a text falls into the pieces that a model takes one at a time: a bit for each byte that starts
/// one, and a bit for the text's end. A mark is a piece of its own. Removed bytes stand only at the
/// start of a piece, which may hold nothing else.
class PieceStarts {
 public:
  /// Makes a text of this size one piece.
  void reset(std::size_t text_bytes) {
    words_.resize(text_bytes / 64 + 1);
    std::ranges::fill(words_, 0);
    set(0);
    set(text_bytes);
  }

  /// For a text that has turned out shorter than reset() was told.
  void shorten(std::size_t text_bytes) {
    words_.resize(text_bytes / 64 + 1);
    words_[text_bytes / 64] &= (std::uint64_t{1} << text_bytes % 64) - 1;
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

  /// The last start that lies after `after`, and at `position` or before.
  std::optional<std::size_t> last_between(std::size_t after, std::size_t position) const {
    std::size_t word = position / 64;
    std::uint64_t bits = words_[word] & UINT64_MAX >> (63 - position % 64);
    while (bits == 0 && word > after / 64) bits = words_[--word];
    const std::size_t end = 64 * word + static_cast<std::size_t>(std::bit_width(bits));
    return bits != 0 && end > after + 1 ? std::optional(end - 1) : std::nullopt;
  }

  std::span<std::uint64_t> words() { return words_; }
  std::span<const std::uint64_t> words() const { return words_; }

 private:
  Buffer<std::uint64_t> words_;
};

inline std::string_view without_removed(std::string_view piece) {
  while (piece.starts_with(kRemovedByte)) piece.remove_prefix(1);
  return piece;
}

/// Calls `visit` with each piece that is not all removed, marks too. It may split that piece.
template <class Visit>
void for_each_piece(const MarkedText& text, const PieceStarts& starts, Visit visit) {
  const std::string_view bytes = text.view();
  for (std::size_t begin = 0; begin < bytes.size();) {
    const std::size_t end = starts.next(begin);
    const std::string_view piece = without_removed({bytes.data() + begin, end - begin});
    if (!piece.empty()) visit(piece);
    begin = end;
  }
}

}  // namespace lmprep
