// How the rows that `reduce` has chosen reach the tasks of `encode`, each of which writes a part of the
// output.
//
// Without --shuffle, `reduce` sends each part its list of rows, and the task reads those from the inputs.
//
// With it, a part's rows lie all over the inputs, so every task would have to read everything. Instead
// `reduce` tells each task of `deal` where in the output the rows of its own units go. That task reads its
// units once, and scatters their rows into one file, with a bucket for each window of the output. It sends
// each part an index of the buckets that concern it. A task of `encode` then joins a window's buckets from
// all tasks of `deal`, and puts their rows in order in memory.
#pragma once

#include <vector>

#include "jobs/select/choice.hpp"
#include "output/gather/part_writer.hpp"
#include "stages/running_task.hpp"

namespace lmprep {

/// A shard reads the same units in `count` and in `deal`.
std::size_t first_unit_of_shard(const SelectPlan& plan, std::size_t shard, std::size_t shards);

/// In `reduce`.
void send_choice(const RunningTask& running, const SelectPlan& plan, Choice choice);
/// In any later stage.
Outcome receive_outcome(const Ledger& ledger);

/// In `deal`.
void scatter_shard(const RunningTask& running, const SelectPlan& plan, const Outcome& outcome);

/// In `encode`: writes the task's part of a split, for each track.
std::vector<EncodedPart> gather_part(const RunningTask& running, const SelectPlan& plan,
                                     const Outcome& outcome, std::size_t split);

}  // namespace lmprep
