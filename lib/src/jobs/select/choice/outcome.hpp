// What the choice of rows leaves for the later passes, and on which channels of its exchange.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "jobs/select/plan.hpp"
#include "jobs/select/steps/drop_reason.hpp"
#include "output/gather/windows.hpp"
#include "output/packed_arrays.hpp"

namespace lmprep {

/// Each has a channel for every part, every scatterer or every shard. Parts are counted through both splits.
enum class Sent : std::size_t {
  outcome,        ///< Only once.
  windows,        ///< A part's WindowStarts.
  picks,          ///< PickLists: one for each window of a part, or with --shuffle, those of a scatterer.
  bucket_layout,  ///< A scatterer's.
  dropped_rows,   ///< With --dropped, a DroppedRow for each of a shard's.
  originals,      ///< Likewise, for each duplicate, the InputRow that it repeats.
  kinds,
};

inline std::size_t channel_of(Sent kind, std::size_t number) {
  return number * static_cast<std::size_t>(Sent::kinds) + static_cast<std::size_t>(kind);
}

/// Those who scatter rows for a shuffle each take an even share of the units.
inline std::size_t scatterers_of(const SelectPlan& plan) { return tasks_of(Stage::deal, plan.parts); }

struct RowCount {
  std::uint64_t rows = 0;
  std::uint64_t tokens = 0;

  void add(std::uint64_t row_tokens) {
    ++rows;
    tokens += row_tokens;
  }
};

struct InputCounts {
  RowCount in;
  /// The documents that --split-long cut, and their pieces.
  std::uint64_t split_rows = 0;
  std::uint64_t split_pieces = 0;
  /// What was there to draw from, and what was drawn. Here each piece is a row.
  RowCount left;
  RowCount out;
};

/// All that is reported and published of the choice. It does not grow with the rows.
struct Outcome {
  /// By DropReason. Each row counts once.
  std::vector<RowCount> reasons = std::vector<RowCount>(kDropReasons);
  /// By the rule of --filter that dropped them.
  std::vector<RowCount> rules = {};
  std::vector<InputCounts> inputs = {};
  /// At most one for each input.
  std::vector<ShortenedRow> shortened_rows = {};
  /// For each of the set's files.
  std::vector<std::uint64_t> file_hashes = {};
  /// Of the test texts' words, if there are any.
  std::vector<std::uint64_t> test_hash = {};
  /// By split, where --shard-tokens ends each dataset of a format with an index, counted from the split's
  /// start.
  std::array<std::vector<RowAmount>, 2> shard_ends = {};

  RowCount count_of_split(std::size_t split) const {
    if (split == kHeldOutSplit) return reasons[static_cast<std::size_t>(DropReason::held_out)];
    RowCount sum;
    for (const InputCounts& counts : inputs)
      sum = {sum.rows + counts.out.rows, sum.tokens + counts.out.tokens};
    return sum;
  }

  void send(BlockSink& choice) const {
    choice.add(channel_of(Sent::outcome, 0), 0,
               pack_arrays(reasons, rules, inputs, shortened_rows, file_hashes, test_hash, shard_ends[0],
                           shard_ends[1]));
  }
  static Outcome receive(const BlockSource& choice) {
    Outcome o;
    unpack_arrays(choice.read_only_block(channel_of(Sent::outcome, 0)), o.reasons, o.rules, o.inputs,
                  o.shortened_rows, o.file_hashes, o.test_hash, o.shard_ends[0], o.shard_ends[1]);
    return o;
  }
};

/// Where one scatterer puts its rows.
struct BucketLayout {
  /// For each window of all parts, where its bucket begins, and then where the last one ends.
  std::vector<std::uint64_t> starts;
  /// Of each part, and then the number of windows.
  std::vector<std::uint64_t> first_windows;

  void send(BlockSink& choice, std::size_t scatterer) const {
    choice.add(channel_of(Sent::bucket_layout, scatterer), 0, pack_arrays(starts, first_windows));
  }
  static BucketLayout receive(const BlockSource& choice, std::size_t scatterer) {
    BucketLayout layout;
    unpack_arrays(choice.read_only_block(channel_of(Sent::bucket_layout, scatterer)), layout.starts,
                  layout.first_windows);
    return layout;
  }
};

/// A row of an input or of a reference, counted through all of its shards.
struct InputRow {
  std::uint64_t input = 0;
  std::uint64_t row = 0;
};

struct DroppedRow {
  std::uint32_t unit = 0;
  std::uint32_t row_in_unit = 0;
  std::uint64_t row_in_input = 0;
  DropReason reason = DropReason::none;
};

}  // namespace lmprep
