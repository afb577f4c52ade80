#include "jobs/select/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/stop.hpp"
#include "jobs/select/dropped_list.hpp"
#include "jobs/select/duplicates.hpp"
#include "jobs/select/mixing.hpp"
#include "jobs/select/report.hpp"
#include "jobs/select/steps/cuts.hpp"
#include "jobs/select/steps/quality.hpp"
#include "jobs/select/steps/where.hpp"
#include "output/gather/buckets.hpp"
#include "rows/row_reader.hpp"
#include "run/machine.hpp"

namespace lmprep {
namespace {

/// What each row of the order takes in memory until it is scattered.
constexpr std::uint64_t kBytesForOrderedRow = sizeof(std::uint64_t) + sizeof(RowUse);

template <class T>
std::vector<T> take_array(const StatsSource& stats, std::size_t array, std::uint64_t expected = 0) {
  std::vector<T> values;
  values.reserve(expected);
  for (std::size_t run = 0; run < stats.runs; ++run) append_values(stats.take(run, array), values);
  return values;
}

Outcome survey_stats(const SelectPlan& plan, const StatsSource& stats) {
  const std::vector<RowFile>& files = plan.set().files;
  Outcome outcome{.inputs = std::vector<InputCounts>(plan.inputs.names.size()),
                  .file_hashes = std::vector<std::uint64_t>(files.size()),
                  .test_hash = take_array<std::uint64_t>(stats, kTestDigest),
                  .unit_starts = {0}};
  for (const DigestShare& share : take_array<DigestShare>(stats, kDigestShares))
    outcome.file_hashes.at(share.file) += share.hash;
  for (std::size_t file = 0; file < files.size(); ++file) {
    const Digest found{files[file].status.size, outcome.file_hashes[file]};
    if (files[file].listed) check_digest(found, *files[file].listed, files[file].path);
  }
  for (const std::uint64_t rows : take_array<std::uint64_t>(stats, kUnitRows))
    outcome.unit_starts.push_back(outcome.unit_starts.back() + rows);
  return outcome;
}

Choice begin_choice(const SelectPlan& plan, const StatsSource& stats) {
  Outcome outcome = survey_stats(plan, stats);
  const std::uint64_t measures = outcome.unit_starts.back() * RowSizes::measures_for_row(plan.form());
  return {std::move(outcome), {plan.form(), take_array<std::uint32_t>(stats, kMeasures, measures)}};
}

/// What the steps found of each row.
struct RowVerdicts {
  std::vector<DropReason> reasons;
  /// The first row of each input and of each reference, and then the number of rows.
  std::vector<std::uint64_t> input_starts;
  /// For a duplicate, the row that it repeats.
  std::vector<std::uint64_t> originals;
  /// One for each row that a filter drops.
  std::vector<QualityFault> quality_faults;
};

class Chooser {
 public:
  Chooser(Job& job, const SelectPlan& plan, const StatsSource& stats)
      : job_(job), plan_(plan), options_(plan.options), stats_(stats), choice_(begin_choice(plan, stats)) {
    const std::uint64_t rows = choice_.sizes.rows();
    verdicts_.reasons = take_array<DropReason>(stats, kRowReasons, rows);
    verdicts_.input_starts.assign(plan.inputs.names.size() + plan.inputs.references.size() + 1, rows);
    for (std::size_t unit = plan.set().units.size(); unit-- > 0;)
      verdicts_.input_starts[plan.set().shards[plan.set().units[unit].shard].input] =
          outcome().unit_starts[unit];
    std::vector<std::uint64_t>& starts = verdicts_.input_starts;
    for (std::size_t input = starts.size() - 1; input-- > 0;)
      starts[input] = std::min(starts[input], starts[input + 1]);  // it may have no unit
  }

  Choice choose(OutputFile* dropped) && {
    if (plan_.where) check_keys();
    if (!options_.filter.empty()) count_filtered();
    if (plan_.compares_rows()) drop_exact_duplicates();
    if (options_.dedup == Dedup::near) drop_near_duplicates();
    std::ranges::fill(std::span(verdicts_.reasons).subspan(first_reference()), DropReason::is_reference);
    if (dropped == nullptr) verdicts_.originals = std::vector<std::uint64_t>();
    take_pieces();
    count_inputs();
    draw_training_rows();
    refuse_empty_result(job_, plan_, outcome());
    if (dropped != nullptr) list_dropped(*dropped);
    if (!options_.dry_run) arrange_order();
    return std::move(choice_);
  }

 private:
  Outcome& outcome() { return choice_.outcome; }

  void check_keys() {
    const std::size_t keys = plan_.where->comparisons().size();
    const std::vector<char> by_unit = take_array<char>(stats_, kKeysMet);
    std::vector<std::string> by_input(verdicts_.input_starts.size(), std::string(keys, 0));
    for (std::size_t i = 0; i < by_unit.size(); ++i) {
      if (by_unit[i] != 0)
        by_input[plan_.set().shards[plan_.set().units[i / keys].shard].input][i % keys] = 1;
    }
    for (std::size_t input = 0; input < plan_.inputs.names.size(); ++input) {
      if (verdicts_.input_starts[input] != verdicts_.input_starts[input + 1])
        refuse_unknown_keys(*plan_.where, by_input[input], plan_.inputs.names[input]);
    }
  }

  void list_dropped(OutputFile& file) {
    const std::vector<TestMatch> matches = take_array<TestMatch>(stats_, kTestMatches);
    const auto in_input = [&](std::uint64_t row) {
      const std::size_t input = part_holding(verdicts_.input_starts, row);
      return InputRow{input, row - verdicts_.input_starts[input]};
    };
    auto fault = verdicts_.quality_faults.begin();
    auto match = matches.begin();
    std::uint64_t row = 0;
    const auto next = [&](std::vector<DroppedRow>& rows) {
      for (; row < first_reference() && rows.size() < 16384; ++row) {
        const DropReason reason = verdicts_.reasons[row];
        if (!is_dropped(reason)) continue;
        const auto unit = static_cast<std::uint32_t>(part_holding(outcome().unit_starts, row));
        const auto in_unit = static_cast<std::uint32_t>(row - outcome().unit_starts[unit]);
        rows.push_back({unit, in_unit, in_input(row).row, reason});
        if (is_filtered(reason)) rows.back().cause = *fault++;
        if (reason == DropReason::contaminated) rows.back().cause = *match++;
        if (is_duplicate(reason)) rows.back().cause = in_input(verdicts_.originals[row]);
      }
    };
    write_dropped_rows(job_, plan_, next, file);
  }

  void count_filtered() {
    const std::span<const DropReason> reasons = verdicts_.reasons;
    verdicts_.quality_faults = take_array<QualityFault>(stats_, kQualityFaults);
    outcome().rules.resize(plan_.quality.rules.size());
    auto fault = verdicts_.quality_faults.begin();
    for (std::uint64_t row = 0; row < reasons.size(); ++row) {
      if (is_filtered(reasons[row])) outcome().rules[(fault++)->rule].add(choice_.sizes.text_tokens(row));
    }
    if (options_.dry_run) return;
    const std::vector<std::uint64_t>& starts = verdicts_.input_starts;
    for (std::size_t input = 0; input < plan_.inputs.names.size(); ++input)
      refuse_unsuited_filter(plan_, reasons.subspan(starts[input], starts[input + 1] - starts[input]),
                             plan_.inputs.names[input]);
  }

  void drop_exact_duplicates() {
    std::vector<DropReason>& reasons = verdicts_.reasons;
    const auto hashes = take_array<Hash128>(stats_, kIdHashes, reasons.size());
    verdicts_.originals = find_first_equal(job_.workers(), hashes, reasons);
    const DropReason reason = options_.dedup == Dedup::none ? DropReason::none : DropReason::exact_duplicate;
    drop_repeats([&](std::uint64_t row) { return verdicts_.originals[row]; }, reason);
  }

  std::uint64_t first_reference() const { return verdicts_.input_starts[plan_.inputs.names.size()]; }

  /// `first_of` gives the first row of a row's group. A group with a reference's row goes whole. Of any
  /// other, the later rows get `reason`, unless that is none.
  template <class FirstOf>
  void drop_repeats(FirstOf first_of, DropReason reason) {
    const std::uint64_t rows = first_reference();
    std::unordered_map<std::uint64_t, std::uint64_t> references;  // by the first of their group
    for (std::uint64_t row = rows; row < verdicts_.reasons.size(); ++row) {
      if (first_of(row) < rows) references.emplace(first_of(row), row);
    }
    for (std::uint64_t row = 0; row < rows; ++row) {
      if (is_dropped(verdicts_.reasons[row])) continue;
      const std::uint64_t first = first_of(row);
      if (const auto found = references.empty() ? references.end() : references.find(first);
          found != references.end()) {
        verdicts_.reasons[row] = DropReason::in_reference;
        verdicts_.originals[row] = found->second;
      } else if (first != row && is_dropped(reason)) {
        verdicts_.reasons[row] = reason;
        verdicts_.originals[row] = first;
      }
    }
  }

  // A band at a time, so that only one is in memory.
  void drop_near_duplicates() {
    std::vector<DropReason>& reasons = verdicts_.reasons;
    LinkedRows linked(reasons.size());
    for (std::size_t band = 0; band < options_.bands; ++band) {
      throw_if_stopped(job_.stop());
      const auto keys = take_array<std::uint64_t>(stats_, kFirstBand + band, reasons.size());
      const std::vector<std::uint64_t> first = find_first_equal(job_.workers(), keys, reasons);
      for (std::uint64_t row = 0; row < reasons.size(); ++row) {
        if (first[row] != row) linked.link(row, first[row]);
      }
    }
    drop_repeats([&](std::uint64_t row) { return linked.first_of(row); }, DropReason::near_duplicate);
  }

  /// Only those of the rows that are still kept, so they ascend by row.
  void take_pieces() {
    for (std::size_t run = 0; run < stats_.runs; ++run) {
      std::vector<UnitRowPiece> found;
      append_values(stats_.take(run, kPieces), found);
      for (auto [unit, piece] : found) {
        piece.row += outcome().unit_starts[unit];
        if (verdicts_.reasons[piece.row] == DropReason::none) choice_.sizes.pieces().add(piece);
      }
    }
    split_pieces_ = choice_.sizes.pieces().all().size();
  }

  /// Calls `visit` with each of an input's kept rows, or with its pieces if it was split.
  template <class Visit>
  void for_each_kept_pick(std::size_t input, Visit visit) const {
    const std::span<const RowPiece> pieces = choice_.sizes.pieces().all().first(split_pieces_);
    const std::uint64_t first_row = verdicts_.input_starts[input];
    auto piece = std::ranges::lower_bound(pieces, first_row, {}, &RowPiece::row);
    for (std::uint64_t row = first_row; row < verdicts_.input_starts[input + 1]; ++row) {
      if (verdicts_.reasons[row] != DropReason::none) continue;
      if (piece == pieces.end() || piece->row != row) visit(row);
      for (; piece != pieces.end() && piece->row == row; ++piece)
        visit(kFirstPiecePick + static_cast<std::uint64_t>(piece - pieces.begin()));
    }
  }

  void append_kept_picks(std::size_t input, std::vector<std::uint64_t>& picks) const {
    for_each_kept_pick(input, [&](std::uint64_t pick) { picks.push_back(pick); });
  }

  void count_inputs() {
    const RowSizes& sizes = choice_.sizes;
    for (std::size_t input = 0; input < outcome().inputs.size(); ++input) {
      InputCounts& counts = outcome().inputs[input];
      for (std::uint64_t row = verdicts_.input_starts[input]; row < verdicts_.input_starts[input + 1];
           ++row) {
        counts.in.add(sizes.text_tokens(row));
        outcome().reasons[static_cast<std::size_t>(verdicts_.reasons[row])].add(sizes.text_tokens(row));
      }
      for_each_kept_pick(input, [&](std::uint64_t pick) {
        counts.left.add(sizes.text_tokens(pick));
        if (!is_piece(pick)) return;
        const RowPiece& piece = sizes.pieces()[pick];
        ++counts.split_pieces;
        if (piece.begin == piece.head) ++counts.split_rows;
      });
    }
  }

  void draw_training_rows() {
    draws_.assign(outcome().inputs.size(), {.epochs = 1});
    std::vector<std::uint64_t> available;
    for (InputCounts& counts : outcome().inputs) {
      counts.out = counts.left;
      available.push_back(counts.left.tokens);
    }
    if (!plan_.mixes()) return;
    for (std::size_t input = 0; input < options_.weights.size(); ++input) {
      if (options_.weights[input] == 0 || available[input] != 0) continue;
      throw Error(ErrorKind::data,
                  "no tokens of this input are left to draw its share from; give it the weight 0",
                  plan_.inputs.names[input]);
    }
    const std::vector<std::uint64_t> shares = shares_of_tokens(available, options_.weights, options_.tokens);
    for (std::size_t input = 0; input < shares.size(); ++input) draw_from(input, shares[input]);
  }

  void draw_from(std::size_t input, std::uint64_t share) {
    Draw& draw = draws_[input];
    draw = {};
    if (share != 0) {
      DrawRequest request{.share = share, .seed = options_.seed, .input = input, .stop = job_.stop()};
      if (plan_.can_cut_rows()) request.shorten = std::bind_front(&Chooser::shorten, this);
      std::vector<std::uint64_t> picks;
      append_kept_picks(input, picks);
      draw = draw_rows(std::move(picks), choice_.sizes, request);
    }
    InputCounts& counts = outcome().inputs[input];
    counts.out = {draw.epochs * counts.left.rows, draw.epochs * counts.left.tokens};
    for (const std::uint64_t pick : draw.further) counts.out.add(choice_.sizes.text_tokens(pick));
    if (counts.out.tokens + tolerance_of(share) < share) {
      job_.warn({fmt::format("it gives {} tokens for a share of {}, since no other row fits; mix more tokens",
                             counts.out.tokens, share),
                 plan_.inputs.names[input]});
    }
    if (draw.epochs == 0) drop_undrawn_rows(input);
  }

  std::optional<std::uint64_t> shorten(std::uint64_t pick, std::uint64_t tokens) {
    if (!cutter_) cutter_.emplace(job_, plan_);
    RowPieces& pieces = choice_.sizes.pieces();
    const std::uint64_t number = pieces.row_of(pick);
    const std::size_t unit = part_holding(outcome().unit_starts, number);
    const std::uint64_t in_unit = number - outcome().unit_starts[unit];
    std::optional<RowPiece> shorter;
    RowReader reader(plan_.set(), RowReader::Ids::unchecked);
    reader.read({plan_.set().units[unit], in_unit, in_unit + 1}, [&](const Row& row) {
      if (row.tracks[0].ids.size != choice_.sizes.text_tokens(number)) throw changed_rows_error();
      shorter = cutter_->shorten(row, is_piece(pick) ? pieces[pick] : cutter_->whole(row, number), tokens);
    });
    return shorter ? std::optional(pieces.add(*shorter)) : std::nullopt;
  }

  /// A row counts as dropped if nothing of it was drawn. Its tokens count one by one.
  void drop_undrawn_rows(std::size_t input) {
    const std::uint64_t first = verdicts_.input_starts[input];
    const auto reasons =
        std::span(verdicts_.reasons).subspan(first, verdicts_.input_starts[input + 1] - first);
    std::ranges::replace(reasons, DropReason::none, DropReason::not_drawn);
    for (const std::uint64_t pick : draws_[input].further)
      verdicts_.reasons[choice_.sizes.pieces().row_of(pick)] = DropReason::none;
    RowCount& undrawn = outcome().reasons[static_cast<std::size_t>(DropReason::not_drawn)];
    undrawn.rows += static_cast<std::uint64_t>(std::ranges::count(reasons, DropReason::not_drawn));
    undrawn.tokens += outcome().inputs[input].left.tokens - outcome().inputs[input].out.tokens;
  }

  RowCount count_of_split(std::size_t split) {
    if (split == kHeldOutSplit) return outcome().reasons[static_cast<std::size_t>(DropReason::held_out)];
    RowCount sum;
    for (const InputCounts& counts : outcome().inputs) {
      sum.rows += counts.out.rows;
      sum.tokens += counts.out.tokens;
    }
    return sum;
  }

  void reserve_order() {
    const std::uint64_t rows = count_of_split(kTrainingSplit).rows + count_of_split(kHeldOutSplit).rows;
    const std::string need =
        fmt::format("the order of {} rows needs {} MiB", rows, rows / kMiB * kBytesForOrderedRow);
    if (rows > physical_memory() / kBytesForOrderedRow)
      throw Error(ErrorKind::memory,
                  need + ", which this machine lacks; lower --tokens, or select in pieces");
    if (rows > job_.budget().total_bytes / 2 / kBytesForOrderedRow)
      job_.warn({need + ", so the job may take more memory than it was given"});
    choice_.order.reserve(rows);
  }

  void arrange_order() {
    verdicts_.originals = std::vector<std::uint64_t>();
    reserve_order();
    std::vector<std::uint64_t>& order = choice_.order;
    for (std::size_t input = 0; input < draws_.size(); ++input) {
      const std::size_t first = order.size();
      if (draws_[input].epochs != 0) append_kept_picks(input, order);
      const std::size_t repeated =
          (order.size() - first) * (std::max<std::uint64_t>(draws_[input].epochs, 1) - 1);
      for (std::size_t i = 0; i < repeated; ++i) {
        heed_stop(job_.stop(), i);
        order.push_back(order[first + i]);
      }
      order.insert(order.end(), draws_[input].further.begin(), draws_[input].further.end());
    }
    if (options_.shuffle) shuffle_rows(order, options_.seed, job_.stop());
    std::uint64_t bytes = cut_split(kTrainingSplit, 0);
    if (plan_.splits() > 1) {
      const std::size_t first = order.size();
      for (std::uint64_t row = 0; row < verdicts_.reasons.size(); ++row) {
        if (verdicts_.reasons[row] == DropReason::held_out) order.push_back(row);
      }
      bytes += cut_split(kHeldOutSplit, first);
    }
    const RowOrder rows = choice_.row_order(job_, plan_);
    outcome().windows = options_.shuffle ? cut_bucket_windows(rows, choose_bucket_bytes(job_.budget(), bytes))
                                         : cut_streamed_windows(rows);
  }

  /// Cuts the order from `first` on into parts of about equal size, and returns about its bytes.
  std::uint64_t cut_split(std::size_t split, std::size_t first) {
    const std::span<const std::uint64_t> rows = std::span(choice_.order).subspan(first);
    const auto weight_at = [&](std::size_t place) {
      heed_stop(job_.stop(), place);
      return choice_.sizes.text_tokens(rows[place]) + 1;
    };
    const RowCount count = count_of_split(split);
    const std::uint64_t total = count.tokens + count.rows;
    std::size_t taken = 0;
    std::uint64_t weight = 0;
    for (std::size_t part = 1; part < plan_.parts; ++part) {
      while (weight < total / plan_.parts * part) weight += weight_at(taken++);
      choice_.part_ends.push_back(first + taken);
    }
    choice_.part_ends.push_back(first + rows.size());

    const std::uint64_t most_tokens = plan_.outputs[split][0].shard_tokens;
    if (plan_.format->index != nullptr && most_tokens != kNoShardLimit)
      outcome().shard_ends[split] = cut_shards(rows, most_tokens);
    return total * plan_.form().tracks[0].token_bytes();
  }

  /// A shard takes as many rows as fit, and at least one.
  std::vector<RowAmount> cut_shards(std::span<const std::uint64_t> rows, std::uint64_t most_tokens) const {
    std::vector<RowAmount> ends;
    RowAmount place;
    std::uint64_t tokens = 0;
    for (const std::uint64_t row : rows) {
      heed_stop(job_.stop(), place.rows);
      const std::uint64_t own = choice_.sizes.text_tokens(row);
      if (tokens != 0 && own != 0 && tokens + own > most_tokens) {
        ends.push_back(place);
        tokens = 0;
      }
      place += choice_.sizes.of(row);
      tokens += own;
    }
    ends.push_back(place);
    return ends;
  }

  Job& job_;
  const SelectPlan& plan_;
  const SelectOptions& options_;
  const StatsSource& stats_;
  Choice choice_;
  RowVerdicts verdicts_;
  /// How many of the pieces --split-long made. Those of the draws follow them.
  std::size_t split_pieces_ = 0;
  std::optional<DocumentCutter> cutter_;  ///< Once a draw needs it.
  std::vector<Draw> draws_;               ///< By input.
};

}  // namespace

Choice choose_rows(Job& job, const SelectPlan& plan, const StatsSource& stats, OutputFile* dropped) {
  job.begin_phase("choose");
  return Chooser(job, plan, stats).choose(dropped);
}

}  // namespace lmprep
