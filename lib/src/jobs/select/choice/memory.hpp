// The memory of select that grows with the rows. All else waits in an exchange.
//
// Each row takes a byte for its DropReason. Deduplication, a draw and the shuffle each add a NumberArray, but
// never at the same time. The last two must also see the rows' sizes in their random order. Those do not fit
// beside the array, so they are put in order a stretch at a time, with one pass over all sizes for each.
#pragma once

#include <cstdint>

#include "jobs/select/plan.hpp"

namespace lmprep {

/// Throws unless the job can choose `rows_out` rows from `rows_in`.
void require_memory_for_rows(const Job& job, const SelectPlan& plan, std::uint64_t rows_in,
                             std::uint64_t rows_out);
/// The same, as far as the inputs' headers tell the rows.
void require_memory_for_plan(const Job& job, const SelectPlan& plan);

/// What a stretch of the sizes of so many rows may take.
std::uint64_t bytes_for_stretch(const Job& job, const SelectPlan& plan, std::uint64_t rows);

}  // namespace lmprep
