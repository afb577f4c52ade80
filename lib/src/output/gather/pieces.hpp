// A piece of a row, written as a row of its own.
//
// What a gather writes is a list of *picks*. A pick is the number of a row in the set, or that of a piece in
// a list of pieces, so whole rows cost nothing for the pieces' sake.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "rows/row.hpp"

namespace lmprep {

/// The tokens [begin, end) of a row that has one track, between copies of the row's first `head` and last
/// `tail` tokens. Those are its delimiter, its BOS and the like, which every piece needs.
struct RowPiece {
  std::uint64_t row = 0;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::uint16_t head = 0;
  std::uint16_t tail = 0;
  /// The row's sentences that it lies in, and the token at which the first of them begins.
  std::uint32_t first_sentence = 0;
  std::uint32_t sentences = 1;
  std::uint32_t sentence_begin = 0;

  std::uint32_t tokens() const { return head + (end - begin) + tail; }
};

inline constexpr std::uint64_t kFirstPiecePick = std::uint64_t{1} << 63;

inline bool is_piece(std::uint64_t pick) { return pick >= kFirstPiecePick; }

/// The pieces that some picks name.
class RowPieces {
 public:
  RowPieces() = default;
  explicit RowPieces(std::vector<RowPiece> pieces) : pieces_(std::move(pieces)) {}

  /// Returns its pick.
  std::uint64_t add(const RowPiece& piece) {
    pieces_.push_back(piece);
    return kFirstPiecePick + pieces_.size() - 1;
  }
  const RowPiece& operator[](std::uint64_t pick) const { return pieces_[pick - kFirstPiecePick]; }
  std::uint64_t row_of(std::uint64_t pick) const { return is_piece(pick) ? (*this)[pick].row : pick; }
  std::span<const RowPiece> all() const { return pieces_; }

 private:
  std::vector<RowPiece> pieces_;
};

/// One for each worker.
class RowPicker {
 public:
  RowPicker(const RowForm& form, const RowPieces& pieces) : form_(form), pieces_(pieces) {}

  /// `row` is the one that the pick lies in. The result is valid until the next call.
  const Row& take(const Row& row, std::uint64_t pick) {
    return is_piece(pick) ? cut(row, pieces_[pick]) : row;
  }

 private:
  const Row& cut(const Row& row, const RowPiece& piece);

  const RowForm& form_;
  const RowPieces& pieces_;
  Row cut_;
  Buffer<char> ids_;
  ByColumn<Buffer<char>> columns_;
  std::vector<std::uint32_t> sentences_;
};

}  // namespace lmprep
