// From a range of rows to the units that hold them.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "rows/row_reader.hpp"

namespace lmprep {

/// The rows [begin, end) of a set. `end` may lie past the last.
struct RowRange {
  std::uint64_t begin = 0;
  std::uint64_t end = UINT64_MAX;
};

/// Throws unless the range begins at or before the end of a dataset that has so many rows.
void require_range_begins_within(RowRange range, std::uint64_t rows, const std::string& name);

/// What a range takes of one shard.
struct ShardPieces {
  std::vector<UnitPiece> pieces = {};
  bool are_all_rows = true;
};

/// Goes through a set's shards in turn. An index tells where each row is. Without one, rows must be read to
/// be counted, which is done only as far as the range has a bound.
class RowRangeFinder {
 public:
  RowRangeFinder(const RowSet& set, RowRange range, std::uint64_t tokens_in_unit, std::stop_token stop);

  ShardPieces next_shard();
  /// Whether no later shard has rows in the range.
  bool is_done() const { return seen_ >= range_.end; }
  /// It is exact until it reaches the range's beginning.
  std::uint64_t rows_seen() const { return seen_; }

 private:
  ShardPieces find_listed(std::size_t shard);
  ShardPieces find_by_counting(std::size_t shard);
  /// What the range takes of the next so many rows, counted from the first of them.
  RowRange pass(std::uint64_t rows);

  const RowSet& set_;
  RowRange range_;
  std::uint64_t tokens_in_unit_;
  std::stop_token stop_;
  RowReader reader_;
  std::size_t next_shard_ = 0;
  std::uint64_t seen_ = 0;
};

}  // namespace lmprep
