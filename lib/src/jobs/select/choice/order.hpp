// From the draws to the order in which rows are written, as the windows and the picks of each part.
#pragma once

#include <vector>

#include "jobs/select/choice/draw.hpp"

namespace lmprep {

/// It fills in the outcome's `shard_ends`.
void send_order(Job& job, const SelectPlan& plan, JudgedRows& rows, const std::vector<Draw>& draws,
                Outcome& outcome, BlockSink& choice);

}  // namespace lmprep
