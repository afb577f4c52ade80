// What select tells of its choice.
#pragma once

#include "jobs/select/choice/outcome.hpp"

namespace lmprep {

/// A dry run only warns.
void refuse_empty_result(Job& job, const SelectPlan& plan, const Outcome& outcome);

/// Without the datasets' prefixes.
SelectReport report_outcome(const SelectPlan& plan, const Outcome& outcome);

}  // namespace lmprep
