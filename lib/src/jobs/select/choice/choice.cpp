#include "jobs/select/choice/choice.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "jobs/select/choice/duplicates.hpp"
#include "jobs/select/choice/memory.hpp"
#include "jobs/select/choice/order.hpp"
#include "jobs/select/report.hpp"
#include "jobs/select/steps/quality.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

/// Sends records of rows that ascend, each to the shard that has its row.
template <class T>
class ShardSender {
 public:
  ShardSender(const SelectPlan& plan, const JudgedRows& rows, BlockSink& choice, Sent kind)
      : plan_(plan), rows_(rows), choice_(choice), kind_(kind) {}

  void add(std::uint64_t row, const T& record) {
    while (row >= end_row_) {
      flush();
      records_ = std::make_unique<RecordSender<T>>(choice_, channel_of(kind_, begun_++));
      end_row_ = rows_.first_row_in_unit(plan_.first_unit_of(begun_, plan_.parts));
    }
    records_->add(record);
  }
  void flush() {
    if (records_) records_->flush();
  }

 private:
  const SelectPlan& plan_;
  const JudgedRows& rows_;
  BlockSink& choice_;
  Sent kind_;
  std::size_t begun_ = 0;  ///< Shards.
  std::uint64_t end_row_ = 0;
  std::unique_ptr<RecordSender<T>> records_;
};

void count_filtered(const SelectPlan& plan, const BlockSource& stats, JudgedRows& rows, Outcome& outcome) {
  outcome.rules.resize(plan.quality.rules.size());
  RecordReceiver<QualityFault> faults(stats, kQualityFaults);
  for (std::size_t input = 0; input < plan.inputs.names.size(); ++input) {
    if (!plan.options.dry_run) refuse_unsuited_filter(plan, rows.reasons_of(input), plan.inputs.names[input]);
    rows.for_each_row(input, [&](const Pick& row, std::span<const RowPiece> /*pieces*/) {
      if (is_filtered(rows.reasons[row.row]))
        outcome.rules[faults.next().value().rule].add(rows.tokens_of(row));
    });
  }
}

void drop_and_send_duplicates(Job& job, const SelectPlan& plan, const BlockSource& links, JudgedRows& rows,
                              BlockSink& choice) {
  if (plan.options.dropped.empty()) return drop_duplicates(job, plan, links, rows, {});
  ShardSender<InputRow> originals(plan, rows, choice, Sent::originals);
  drop_duplicates(job, plan, links, rows, [&](std::uint64_t row, std::uint64_t original) {
    originals.add(row, rows.in_input(original));
  });
  originals.flush();
}

void count_inputs(JudgedRows& rows, Outcome& outcome) {
  for (std::size_t input = 0; input < outcome.inputs.size(); ++input) {
    InputCounts& counts = outcome.inputs[input];
    rows.for_each_row(input, [&](const Pick& row, std::span<const RowPiece> pieces) {
      const DropReason reason = rows.reasons[row.row];
      counts.in.add(rows.tokens_of(row));
      outcome.reasons[static_cast<std::size_t>(reason)].add(rows.tokens_of(row));
      if (reason != DropReason::none) return;
      rows.for_each_pick_of(row, pieces, [&](const Pick& pick) { counts.left.add(rows.tokens_of(pick)); });
      counts.split_rows += pieces.empty() ? 0 : 1;
      counts.split_pieces += pieces.size();
    });
  }
}

void send_dropped_rows(const SelectPlan& plan, JudgedRows& rows, BlockSink& choice) {
  ShardSender<DroppedRow> dropped(plan, rows, choice, Sent::dropped_rows);
  for (std::size_t input = 0; input < plan.inputs.names.size(); ++input) {
    rows.for_each_row(input, [&](const Pick& row, std::span<const RowPiece> /*pieces*/) {
      const DropReason reason = rows.reasons[row.row];
      if (is_dropped(reason))
        dropped.add(row.row, {row.place.unit, row.place.row, row.row - rows.first_row_of(input), reason});
    });
  }
  dropped.flush();
}

/// An order needs no memory without --shuffle, so nothing else would stop a mistyped --tokens before it has
/// filled the disk.
void refuse_oversized_result(const Job& job, const SelectPlan& plan, std::uint64_t rows_in,
                             const Outcome& outcome) {
  const RowCount out = outcome.count_of_split(kTrainingSplit);
  check_shard_count(plan.outputs[kTrainingSplit][0], out.tokens, out.rows);
  require_memory_for_rows(job, plan, rows_in, out.rows);
  std::error_code unknown;
  const std::uint64_t capacity = std::filesystem::space(plan.directory, unknown).capacity;
  if (!plan.options.tokens || unknown || capacity == 0 || out.tokens <= capacity) return;
  throw Error(ErrorKind::io,
              fmt::format("{} tokens are more than this file system could hold; lower --tokens",
                          format_count(out.tokens)),
              plan.directory);
}

}  // namespace

Outcome choose_rows(Job& job, const SelectPlan& plan, const BlockSource& stats, const BlockSource& links,
                    BlockSink& choice) {
  job.begin_phase("choose");
  const SelectOptions& options = plan.options;
  Outcome outcome{.inputs = std::vector<InputCounts>(plan.inputs.names.size())};
  JudgedRows rows(job, plan, stats, outcome);
  if (!options.filter.empty()) count_filtered(plan, stats, rows, outcome);
  if (plan.compares_rows()) drop_and_send_duplicates(job, plan, links, rows, choice);
  count_inputs(rows, outcome);
  const std::vector<Draw> draws = draw_inputs(job, plan, rows, outcome);
  refuse_empty_result(job, plan, outcome);
  if (!options.dropped.empty()) send_dropped_rows(plan, rows, choice);
  if (options.dry_run) return outcome;
  refuse_oversized_result(job, plan, rows.reasons.size(), outcome);
  send_order(job, plan, rows, draws, outcome, choice);
  return outcome;
}

}  // namespace lmprep
