#include "lmprep/select.hpp"

#include <fmt/core.h>

#include "cli/job_command.hpp"

namespace lmprep::cli {
namespace {

std::string describe_rows(std::uint64_t rows, std::uint64_t tokens) {
  return counted(rows, "row") + ", " + counted(tokens, "token");
}

class SelectCommand : public ShardableCommand<SelectOptions, SelectReport, lmprep::select> {
  std::string destination() const override { return folder_of(options.output); }

  std::string summary(const SelectReport& report) const override {
    std::string text = "In: " + describe_rows(report.rows_in, report.tokens_in) + "\n";
    for (const DroppedRows& step : report.dropped) {
      text += fmt::format("Dropped by {}: {}\n", step.reason, describe_rows(step.rows, step.tokens));
      for (const FilteredRows& rule : report.filtered) {
        if (rule.filter == step.reason && rule.rows != 0)
          text += fmt::format("  {}: {}\n", rule.rule, describe_rows(rule.rows, rule.tokens));
      }
    }
    if (options.split_long) {
      text += fmt::format("Split: {} into {}\n", counted(report.split_rows, "row"),
                          counted(report.split_pieces, "piece"));
    }
    for (const SelectedInput& input : report.inputs) text += describe_input(input, report.inputs.size());
    for (const SelectedDataset& dataset : report.datasets) {
      text += (dataset.held_out ? "Held out: " : "Out: ") + describe_rows(dataset.rows, dataset.tokens);
      if (!dataset.prefixes.empty()) text += " in " + describe_prefixes(dataset.prefixes);
      text += "\n";
    }
    text += describe_mask(report.mask_readers);
    return options.dry_run ? text + "This was a dry run, which writes no dataset\n" : text;
  }

  std::string describe_input(const SelectedInput& input, std::size_t inputs) const {
    const bool mixes = options.tokens || !options.weights.empty();
    if (inputs == 1 && input.shards == 1 && !mixes) return "";
    std::string text = "From " + printable(input.name);
    if (input.shards > 1) text += fmt::format(" ({})", counted(input.shards, "shard"));
    text += ": " + describe_rows(input.rows_out, input.tokens_out);
    if (inputs > 1) text += fmt::format(" ({:.2f}%)", 100 * input.share);
    return text + (mixes ? fmt::format(", {:.3f} epochs\n", input.epochs) : "\n");
  }

  std::string throughput(const SelectReport& report) const override {
    const Timings& timings = report.timings;
    return fmt::format("{} in {:.2f} s: {:.1f} million tokens/s ({})\n", counted(report.tokens_in, "token"),
                       timings.wall_seconds,
                       static_cast<double>(report.tokens_in) / timings.wall_seconds / 1e6,
                       counted(timings.workers, "worker"));
  }
};

const Registration<SelectCommand> kSelectCommand({
    .name = "select",
    .purpose = Purpose::use_data,
    .summary = "Filter, decontaminate, deduplicate, mix, shuffle or convert datasets",
    .example = "lmprep select data/web_text_document data/code_text_document --output data/mix \\\n"
               "      --dedup near --exclude 'benchmarks/*.jsonl' --min-tokens 50 --shuffle --seed 1",
});

}  // namespace
}  // namespace lmprep::cli
