// How shuffled rows reach the tasks of `encode`, each of which writes a part of the output.
//
// A part's rows lie all over the inputs, so every task would have to read everything. Instead `reduce` tells
// each task of `deal` where in the output the rows of its own units go. That task reads its units once, and
// scatters their rows into one file, with a bucket for each window of the output. It sends each part an index
// of the buckets that concern it. A task of `encode` then joins a window's buckets from all tasks of `deal`,
// and puts their rows in order in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "jobs/select/plan.hpp"
#include "output/gather/part_writer.hpp"
#include "stages/running_task.hpp"

namespace lmprep {

/// The work of a task of `deal`.
void deal_rows(const RunningTask& running, const SelectPlan& plan, const BlockSource& choice);

/// Where a task of `deal` has put its rows of one window.
struct BucketEntry {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// Fills the windows of one part from the buckets that all tasks of `deal` have left. It reads only its own
/// buckets, so each has a checksum of its own.
class DealtRows {
 public:
  DealtRows(const RunningTask& running, const RowForm& form, std::size_t part);

  /// Thread-safe.
  void fill(std::size_t window, std::uint64_t rows, WindowWriter& writer);

 private:
  struct Scratch {
    Buffer<char> bucket;
    Buffer<std::uint64_t> offsets;
  };

  void read(std::size_t task, const BucketEntry& entry, std::span<char> out) const;

  const Ledger& ledger_;
  const RowForm& form_;
  std::vector<std::vector<BucketEntry>> entries_;  ///< By task, and then by window.
  PerWorker<Scratch> scratch_;
};

}  // namespace lmprep
