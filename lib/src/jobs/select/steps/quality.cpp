#include "jobs/select/steps/quality.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lmprep {

std::optional<QualityFault> RowQuality::find_fault(const Row& row) {
  for (std::size_t side = 0; side < plan_.sides(); ++side) {
    measures_.reset(text_.decode(row, side));
    if (const auto fault = find_quality_fault(plan_.quality.rules, measures_)) return fault;
  }
  return std::nullopt;
}

DropReason reason_for(const QualityRule& rule) {
  return static_cast<DropReason>(std::ranges::find(kReasonNames, rule.filter) - kReasonNames.begin());
}

void refuse_unsuited_filter(const SelectPlan& plan, std::span<const DropReason> reasons,
                            const std::string& input) {
  constexpr std::size_t kSizeableRows = 100;
  constexpr std::size_t kFewestJudged = 20;
  if (reasons.size() < kSizeableRows) return;
  for (const DropReason filter :
       {DropReason::gopher_repetition, DropReason::gopher_quality, DropReason::fineweb}) {
    const auto was_judged = [&](DropReason reason) { return !is_dropped(reason) || reason >= filter; };
    const auto judged = static_cast<std::size_t>(std::ranges::count_if(reasons, was_judged));
    const auto dropped = std::ranges::count(reasons, filter);
    if (judged < kFewestJudged) return;
    if (static_cast<double>(dropped) <= plan.quality.most_dropped * static_cast<double>(judged)) continue;
    throw Error(
        ErrorKind::data,
        fmt::format(
            "the filter {} would drop {} of the {} rows that reach it, and is made for English prose; select "
            "this input without --filter, see the rules with --dry-run, or pass --filter-limit {}=off to go "
            "on",
            kReasonNames[static_cast<std::size_t>(filter)], dropped, judged, kDroppedShare),
        input);
  }
}

}  // namespace lmprep
