// --min-tokens, --max-tokens and --max-ratio.
#pragma once

#include <algorithm>

#include "jobs/select/plan.hpp"
#include "jobs/select/steps/drop_reason.hpp"
#include "rows/row.hpp"

namespace lmprep {

// Moses divides in floating point, and drops a pair with an empty side.
inline DropReason judge_lengths(const SelectPlan& plan, const Row& row) {
  const SelectOptions& options = plan.options;
  const std::size_t first = without_delimiter(row.tracks[0].ids, plan.form()).size;
  const std::size_t last = without_delimiter(row.tracks[plan.sides() - 1].ids, plan.form()).size;
  const std::size_t shorter = std::min(first, last);
  const std::size_t longer = std::max(first, last);
  if (shorter < options.min_tokens) return DropReason::too_short;
  if (longer > options.max_tokens.value_or(UINT64_MAX)) return DropReason::too_long;
  if (options.max_ratio == 0) return DropReason::none;
  const bool is_even =
      shorter != 0 && static_cast<double>(longer) / static_cast<double>(shorter) <= options.max_ratio;
  return is_even ? DropReason::none : DropReason::lopsided;
}

}  // namespace lmprep
