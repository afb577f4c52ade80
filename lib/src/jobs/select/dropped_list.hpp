// The lines of --dropped. They show each row's tag and text, so the dropped rows are read once more.
#pragma once

#include <cstdint>

#include "jobs/select/plan.hpp"
#include "output/exchange.hpp"

namespace lmprep {

/// Lists the dropped rows of one shard's units, and closes the file. `stats` are those of just these units.
void write_dropped_rows(Job& job, const SelectPlan& plan, std::size_t shard, const BlockSource& stats,
                        const BlockSource& choice, OutputFile& file);

}  // namespace lmprep
