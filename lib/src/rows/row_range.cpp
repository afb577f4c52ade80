#include "rows/row_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/parallel_for.hpp"
#include "base/stop.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {

void require_range_begins_within(RowRange range, std::uint64_t rows, const std::string& name) {
  if (range.begin <= rows) return;
  throw Error(ErrorKind::usage,
              fmt::format("the range begins after the {}",
                          counted(rows, "sentence or document", "sentences or documents")),
              name);
}

RowRangeFinder::RowRangeFinder(const RowSet& set, RowRange range, std::uint64_t tokens_in_unit,
                               std::stop_token stop)
    : set_(set),
      range_(range),
      tokens_in_unit_(tokens_in_unit),
      stop_(std::move(stop)),
      reader_(set, RowReader::Ids::checked_before) {}

ShardPieces RowRangeFinder::next_shard() {
  const std::size_t shard = next_shard_++;
  return set_.shards[shard].measure == RowShard::Measure::rows ? find_listed(shard) : find_by_counting(shard);
}

RowRange RowRangeFinder::pass(std::uint64_t rows) {
  const std::uint64_t first = seen_;
  seen_ += rows;
  return {std::clamp(range_.begin, first, seen_) - first, std::clamp(range_.end, first, seen_) - first};
}

ShardPieces RowRangeFinder::find_listed(std::size_t shard) {
  const std::uint64_t rows = set_.shards[shard].length;
  const RowRange own = pass(rows);
  ShardPieces found{.are_all_rows = own.end - own.begin == rows};
  const Slices slices{own.end - own.begin, set_.shards[shard].unit_length(tokens_in_unit_)};
  for (std::size_t slice = 0; slice < slices.count(); ++slice)
    found.pieces.push_back({{shard, own.begin + slices.begin(slice), own.begin + slices.end(slice)}});
  return found;
}

ShardPieces RowRangeFinder::find_by_counting(std::size_t shard) {
  ShardPieces found;
  const Slices slices{set_.shards[shard].length, set_.shards[shard].unit_length(tokens_in_unit_)};
  for (std::size_t slice = 0; slice < slices.count(); ++slice) {
    const RowUnit unit{shard, slices.begin(slice), slices.end(slice)};
    if (is_done()) {
      found.are_all_rows = false;
      break;
    }
    if (seen_ >= range_.begin && range_.end == UINT64_MAX) {
      found.pieces.push_back({unit});
      continue;
    }

    throw_if_stopped(stop_);
    std::uint64_t rows = 0;
    reader_.read(UnitPiece{unit}, [&](const Row& /*row*/) { ++rows; });
    const RowRange own = pass(rows);
    if (own.end - own.begin != rows) found.are_all_rows = false;
    if (own.end != own.begin) found.pieces.push_back({unit, own.begin, own.end});
  }
  return found;
}

}  // namespace lmprep
