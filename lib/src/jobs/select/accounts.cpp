#include "jobs/select/accounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/stop.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// By Fate.
constexpr std::array<std::string_view, kFates> kReasonNames = {
    "", "", "min-tokens", "max-tokens", "max-ratio", "exclude", "dedup-exact", "dedup-near", "weights"};

std::vector<DroppedRows> dropped_by_step(const SelectOptions& o, const Outcome& outcome) {
  const std::array<bool, kFates> is_asked_for = {false,
                                                 false,
                                                 o.min_tokens != 0,
                                                 o.max_tokens.has_value(),
                                                 o.max_ratio != 0,
                                                 !o.exclude.empty(),
                                                 o.dedup != Dedup::none,
                                                 o.dedup == Dedup::near,
                                                 o.tokens.has_value()};
  std::vector<DroppedRows> steps;
  for (std::size_t fate = 0; fate < kFates; ++fate) {
    const RowCount& count = outcome.fates[fate];
    if (is_asked_for[fate]) steps.push_back({std::string(kReasonNames[fate]), count.rows, count.tokens});
  }
  return steps;
}

/// All in ASCII. A path need not be UTF-8.
std::string path_as_json(const std::string& path) {
  return nlohmann::json(path).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void write_dropped_rows(Job& job, const SelectPlan& plan, const RowVerdicts& verdicts, OutputFile& file) {
  std::vector<std::string> inputs;
  for (const std::string& name : plan.inputs.names) inputs.push_back(path_as_json(name));
  std::vector<std::string> tests;
  for (const InputFile& test : plan.tests.files) tests.push_back(path_as_json(test.name));
  const auto place_of = [&](std::uint64_t row) {
    const std::size_t input = part_holding(verdicts.input_starts, row);
    return fmt::format(R"("input": {}, "row": {})", inputs[input], row - verdicts.input_starts[input]);
  };

  std::string lines;
  auto test_line = verdicts.test_lines.begin();
  for (std::uint64_t row = 0; row < verdicts.fates.size(); ++row) {
    const Fate fate = verdicts.fates[row];
    if (!is_dropped(fate)) continue;
    lines +=
        fmt::format(R"({{{}, "reason": "{}")", place_of(row), kReasonNames[static_cast<std::size_t>(fate)]);
    if (fate == Fate::exact_duplicate || fate == Fate::near_duplicate)
      lines += fmt::format(R"(, "match": {{{}}})", place_of(verdicts.originals[row]));
    if (fate == Fate::contaminated) {
      lines +=
          fmt::format(R"(, "match": {{"file": {}, "line": {}}})", tests[test_line->file], test_line->line);
      ++test_line;
    }
    lines += "}\n";
    if (lines.size() < kMiB) continue;
    throw_if_stopped(job.stop());
    file.append(lines);
    lines.clear();
  }
  file.append(lines);
  file.close();
}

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
  SelectReport report{.dropped = dropped_by_step(plan.options, outcome)};
  for (const InputCounts& counts : outcome.inputs) {
    const auto left = static_cast<double>(counts.left.tokens);
    const double epochs = left == 0 ? 0 : static_cast<double>(counts.out.tokens) / left;
    report.inputs.push_back({plan.inputs.names[report.inputs.size()], 0, counts.in.rows, counts.in.tokens,
                             counts.out.rows, counts.out.tokens, epochs});
    report.rows_in += counts.in.rows;
    report.tokens_in += counts.in.tokens;
    report.rows_out += counts.out.rows;
    report.tokens_out += counts.out.tokens;
  }
  for (const RowShard& shard : plan.set().shards) ++report.inputs[shard.input].shards;
  report.datasets = {{false, {}, report.rows_out, report.tokens_out}};
  const RowCount& held_out = outcome.fates[static_cast<std::size_t>(Fate::held_out)];
  if (plan.splits() > 1) report.datasets.push_back({true, {}, held_out.rows, held_out.tokens});
  return report;
}

}  // namespace lmprep
