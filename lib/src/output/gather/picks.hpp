// What a gather writes is a list of *picks*. A pick is a row, or a piece of one that becomes a row of its
// own.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "output/exchange.hpp"
#include "rows/row_reader.hpp"

namespace lmprep {

/// The tokens [begin, end) of a row that has one track, between copies of the row's first `head` and last
/// `tail` tokens. Those are its delimiter, its BOS and the like, which every piece needs.
struct RowPiece {
  std::uint32_t row = 0;  ///< In its unit.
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

/// A window, and a place among its rows.
struct WindowPlace {
  std::uint32_t window = 0;
  std::uint32_t place = 0;
};

/// Some picks, with all that is needed to read them. They come in *readings*, each of which is one pass over
/// a unit. A list travels as one block of an exchange.
struct PickList {
  struct Reading {
    std::uint32_t unit = 0;
    std::uint32_t picks = 0;
  };
  /// A pick is a row's number in its unit, or this plus the number of a piece.
  static constexpr std::uint32_t kFirstPiece = 1U << 31;
  /// A longer list would take too much memory.
  static constexpr std::size_t kMostPicks = 1 << 17;

  std::vector<Reading> readings;
  std::vector<std::uint32_t> picks;
  std::vector<RowPiece> pieces;
  /// For each pick, unless they fill one window in order.
  std::vector<WindowPlace> places;

  /// Whether the last reading has yet to pass this row.
  bool reaches(std::uint32_t unit, std::uint32_t row) const {
    return !readings.empty() && readings.back().unit == unit && row_of(picks.back()) <= row;
  }
  std::uint32_t row_of(std::uint32_t pick) const {
    return pick < kFirstPiece ? pick : pieces[pick - kFirstPiece].row;
  }
  void add(std::uint32_t unit, std::uint32_t row, const std::optional<RowPiece>& piece);
  /// Empties the list, and sends nothing if it was empty.
  void send(BlockSink& sink, std::size_t channel);
};

/// One for each worker.
class PickReader {
 public:
  /// The row is valid during the call. `place` is null if the list has none.
  using Visit = std::function<void(const Row& row, const WindowPlace* place)>;

  PickReader(const RowSet& set, const BlockSource& lists, std::stop_token stop);

  /// Visits the picks of a list in order.
  void read(const Block& list, const Visit& visit);

 private:
  std::uint32_t row_at(std::size_t place) const { return list_.row_of(list_.picks[place]); }
  /// The list's picks [next, end), which ascend in one unit.
  void read_stretch(const RowUnit& unit, std::size_t next, std::size_t end, const Visit& visit);
  const Row& cut(const Row& row, const RowPiece& piece);

  const RowSet& set_;
  const BlockSource& lists_;
  std::stop_token stop_;
  RowReader reader_;
  BlockBuffer buffer_;
  PickList list_;

  Row cut_;
  Buffer<char> ids_;
  ByColumn<Buffer<char>> columns_;
  std::vector<std::uint32_t> sentences_;
};

}  // namespace lmprep
