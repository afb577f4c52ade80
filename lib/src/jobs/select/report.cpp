#include "jobs/select/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace lmprep {
namespace {

bool is_asked_for(const SelectPlan& plan, DropReason reason) {
  const SelectOptions& options = plan.options;
  switch (reason) {
    case DropReason::none:
    case DropReason::held_out:
      return false;
    case DropReason::fails_condition:
      return plan.where != nullptr;
    case DropReason::too_short:
      return options.min_tokens != 0;
    case DropReason::too_long:
      return options.max_tokens.has_value();
    case DropReason::lopsided:
      return options.max_ratio != 0;
    case DropReason::contaminated:
      return !options.exclude.empty();
    case DropReason::in_reference:
      return !plan.inputs.references.empty();
    case DropReason::exact_duplicate:
      return options.dedup != Dedup::none;
    case DropReason::near_duplicate:
      return options.dedup == Dedup::near;
    case DropReason::not_drawn:
      return plan.mixes();
    default:
      return std::ranges::count(options.filter, kReasonNames[static_cast<std::size_t>(reason)]) != 0;
  }
}

std::vector<DroppedRows> dropped_by_step(const SelectPlan& plan, const Outcome& outcome) {
  std::vector<DroppedRows> steps;
  for (std::size_t reason = 0; reason < kDropReasons; ++reason) {
    const RowCount& count = outcome.reasons[reason];
    if (is_asked_for(plan, static_cast<DropReason>(reason)))
      steps.push_back({std::string(kReasonNames[reason]), count.rows, count.tokens});
  }
  return steps;
}

std::vector<FilteredRows> dropped_by_rule(const SelectPlan& plan, const Outcome& outcome) {
  std::vector<FilteredRows> rules;
  for (const RowCount& count : outcome.rules) {
    const QualityRule& rule = plan.quality.rules[rules.size()];
    rules.push_back({std::string(rule.filter), std::string(rule.name), count.rows, count.tokens});
  }
  return rules;
}

}  // namespace

void refuse_empty_result(Job& job, const SelectPlan& plan, const Outcome& outcome) {
  const SelectReport report = report_outcome(plan, outcome);
  if (report.rows_out != 0) {
    if (plan.splits() > 1 && report.datasets[kHeldOutSplit].rows == 0)
      job.warn({"no row is held out; raise --valid-fraction", plan.options.output});
    return;
  }
  std::string cause = fmt::format("the result has no rows: the inputs have {}", report.rows_in);
  for (const DroppedRows& step : report.dropped) {
    if (step.rows != 0) cause += fmt::format(", {} drops {}", step.reason, step.rows);
  }
  if (plan.splits() > 1) cause += fmt::format(", and {} are held out", report.datasets[kHeldOutSplit].rows);
  if (!plan.options.dry_run) throw Error(ErrorKind::data, cause, plan.options.output);
  job.warn({cause});
}

SelectReport report_outcome(const SelectPlan& plan, const Outcome& outcome) {
  SelectReport report{.dropped = dropped_by_step(plan, outcome), .filtered = dropped_by_rule(plan, outcome)};
  for (const InputCounts& counts : outcome.inputs) {
    const auto left = static_cast<double>(counts.left.tokens);
    const double epochs = left == 0 ? 0 : static_cast<double>(counts.out.tokens) / left;
    report.inputs.push_back({plan.inputs.names[report.inputs.size()], 0, counts.in.rows, counts.in.tokens,
                             counts.out.rows, counts.out.tokens, epochs});
    report.rows_in += counts.in.rows;
    report.tokens_in += counts.in.tokens;
    report.rows_out += counts.out.rows;
    report.tokens_out += counts.out.tokens;
    report.split_rows += counts.split_rows;
    report.split_pieces += counts.split_pieces;
  }
  for (SelectedInput& input : report.inputs) {
    if (input.tokens_out != 0)
      input.share = static_cast<double>(input.tokens_out) / static_cast<double>(report.tokens_out);
  }
  for (const RowShard& shard : plan.set().shards) {
    if (!plan.is_reference(shard)) ++report.inputs[shard.input].shards;
  }
  report.datasets = {{false, {}, report.rows_out, report.tokens_out}};
  const RowCount& held_out = outcome.reasons[static_cast<std::size_t>(DropReason::held_out)];
  if (plan.splits() > 1) report.datasets.push_back({true, {}, held_out.rows, held_out.tokens});
  return report;
}

}  // namespace lmprep
