// From the rows' statistics to the order in which they are written. No ids are read, but for those of the one
// document of each input that a mix may cut.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "jobs/select/row_stats.hpp"
#include "output/gather/windows.hpp"

namespace lmprep {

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

/// All that writing needs besides the order itself, and all that is reported. It does not grow with the rows.
struct Outcome {
  /// By DropReason. Each row counts once.
  std::vector<RowCount> reasons = std::vector<RowCount>(kDropReasons);
  /// By the rule of --filter that dropped them.
  std::vector<RowCount> rules = {};
  std::vector<InputCounts> inputs = {};
  /// For each of the set's files.
  std::vector<std::uint64_t> file_hashes = {};
  /// Of the test texts' words, if there are any.
  std::vector<std::uint64_t> test_hash = {};
  /// Each unit's first row, and then the number of rows.
  std::vector<std::uint64_t> unit_starts = {};
  /// The parts of the training split, and then those of the held-out one.
  Windows windows = {};
  /// By split, where --shard-tokens ends each dataset of a format with an index, counted from the split's
  /// start.
  std::array<std::vector<RowAmount>, 2> shard_ends = {};

  /// Calls `visit` with each member that is an array.
  template <class Self, class Visit>
  static void for_each_array(Self& self, Visit visit) {
    visit(self.reasons);
    visit(self.rules);
    visit(self.inputs);
    visit(self.file_hashes);
    visit(self.test_hash);
    visit(self.unit_starts);
    visit(self.windows.starts);
    visit(self.windows.part_starts);
    for (auto& ends : self.shard_ends) visit(ends);
  }
};

struct Choice {
  Outcome outcome;
  RowSizes sizes;
  /// The picks for training, and then the held-out rows.
  std::vector<std::uint64_t> order = {};
  std::vector<std::uint64_t> part_ends = {};

  RowOrder row_order(const Job& job, const SelectPlan& plan) const {
    return {plan.form(), sizes, outcome.unit_starts, order, part_ends, job.stop()};
  }
};

/// The statistics of all units, in some runs. Each array of each run is taken at most once.
struct StatsSource {
  std::size_t runs = 0;
  std::function<std::string(std::size_t run, std::size_t array)> take;
};

/// Throws if an input's digest is not its manifest's, or if no row is left and this is no dry run. The list
/// of dropped rows goes to `dropped`, unless that is null.
Choice choose_rows(Job& job, const SelectPlan& plan, const StatsSource& stats, OutputFile* dropped);

/// The values in some bytes.
template <class T>
void append_values(std::string_view bytes, std::vector<T>& values) {
  const std::size_t before = values.size();
  values.resize(before + bytes.size() / sizeof(T));
  const std::span<T> added = std::span(values).subspan(before);
  if (!added.empty()) bytes.copy(writable_bytes_of(added).data(), added.size_bytes());
}

}  // namespace lmprep
