#include "jobs/select/choice/order.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "jobs/select/choice/memory.hpp"
#include "jobs/select/choice/mixing.hpp"
#include "jobs/select/choice/split_cutter.hpp"
#include "output/gather/buckets.hpp"

namespace lmprep {
namespace {

/// This keeps the workers evenly loaded.
constexpr std::size_t kMostUnitsInList = 8;

/// What both kinds of order start from.
struct Chosen {
  Job& job;
  const SelectPlan& plan;
  JudgedRows& rows;
  const std::vector<Draw>& draws;
  Outcome& outcome;
  BlockSink& choice;

  template <class Visit>
  void for_each_held_out(Visit visit) const {
    for (std::size_t input = 0; input < draws.size(); ++input) {
      rows.for_each_row(input, [&](const Pick& row, std::span<const RowPiece> /*pieces*/) {
        if (rows.reasons[row.row] == DropReason::held_out) visit(row);
      });
    }
  }
};

/// Without --shuffle, the order mostly ascends, so each window is a list of picks to be read straight from
/// the set. Windows end between readings where they can.
class StreamedOrder {
 public:
  StreamedOrder(const Chosen& chosen, std::size_t split)
      : chosen_(chosen), cutter_(chosen.plan, chosen.outcome, split, chosen.choice, [this](std::size_t part) {
          list_.send(chosen_.choice, channel_of(Sent::picks, part));
        }) {}

  void add_draw(std::size_t input) {
    const Draw& draw = chosen_.draws[input];
    add_epochs(input, draw.epochs);
    if (draw.further.empty()) return;
    std::uint64_t number = 0;
    chosen_.rows.for_each_left(input, [&](const Pick& pick) {
      if (const Pick* taken = draw.further_of(number++, pick)) add(*taken);
    });
  }

  void add(const Pick& pick) {
    cutter_.add(pick.measures.data(), is_full(pick.place));
    list_.add(pick.place.unit, pick.place.row, pick.piece);
  }

  void finish() { cutter_.finish(); }

 private:
  /// A few picks may be repeated very often, and lie among very many rows.
  void add_epochs(std::size_t input, std::uint64_t epochs) {
    constexpr std::uint64_t kMostHeldPicks = 65536;
    if (epochs < 2 || chosen_.outcome.inputs[input].left.rows > kMostHeldPicks) {
      for (; epochs != 0; --epochs) chosen_.rows.for_each_left(input, [&](const Pick& pick) { add(pick); });
      return;
    }
    std::vector<Pick> picks;
    chosen_.rows.for_each_left(input, [&](const Pick& pick) { picks.push_back(pick); });
    for (; epochs != 0; --epochs) {
      throw_if_stopped(chosen_.job.stop());
      for (const Pick& pick : picks) add(pick);
    }
  }

  bool is_full(UnitRow next) const {
    constexpr std::uint64_t kBytesInWindow = 4 * kMiB;
    constexpr std::size_t kMostReadingsOfOneUnit = 1024;
    if (list_.picks.size() >= PickList::kMostPicks) return true;
    if (list_.picks.empty() || list_.reaches(next.unit, next.row)) return false;
    const bool is_same_unit = list_.readings.back().unit == next.unit;
    return cutter_.window_bytes() >= kBytesInWindow ||
           list_.readings.size() >= (is_same_unit ? kMostReadingsOfOneUnit : kMostUnitsInList);
  }

  const Chosen& chosen_;
  PickList list_;
  SplitCutter cutter_;
};

/// Finds the window of a position, nearly always with one look at a table.
class WindowFinder {
 public:
  /// `firsts` has the first position of each window, and then the number of positions.
  explicit WindowFinder(std::vector<std::uint64_t> firsts)
      : firsts_(std::move(firsts)),
        shift_(static_cast<int>(std::bit_width(firsts_.back() / (8 * firsts_.size())))) {
    for (std::uint64_t position = 0; position < firsts_.back(); position += std::uint64_t{1} << shift_)
      hints_.push_back(static_cast<std::uint32_t>(part_holding(firsts_, position)));
  }

  WindowPlace place_of(std::uint64_t position) const {
    std::uint32_t window = hints_[position >> shift_];
    while (firsts_[window + 1] <= position) ++window;
    return {window, static_cast<std::uint32_t>(position - firsts_[window])};
  }

 private:
  std::vector<std::uint64_t> firsts_;
  int shift_;
  std::vector<std::uint32_t> hints_;
};

/// With --shuffle, the set is read in its own order, and each pick is told the window that it is scattered
/// to. The held-out rows keep their order, and have the positions after those for training.
class ShuffledOrder {
 public:
  explicit ShuffledOrder(const Chosen& chosen)
      : chosen_(chosen),
        rows_(chosen.rows),
        positions_(shuffled_positions(chosen.outcome.count_of_split(kTrainingSplit).rows,
                                      chosen.plan.options.seed, chosen.job.stop())) {}

  void send() {
    cut_windows();
    send_picks(WindowFinder(first_positions_));
  }

 private:
  /// Calls `visit` with each pick and its position, ascending by row.
  template <class Visit>
  void for_each_use(Visit visit) {
    std::uint64_t first = 0;  // of an input's picks, in the order without a shuffle
    std::uint64_t next_held_out = positions_.size();
    for (std::size_t input = 0; input < chosen_.draws.size(); ++input) {
      const Draw& draw = chosen_.draws[input];
      const std::uint64_t left = chosen_.outcome.inputs[input].left.rows;
      std::uint64_t number = 0;
      std::uint64_t next_further = first + draw.epochs * left;
      const auto use = [&](const Pick& pick) {
        for (std::uint64_t epoch = 0; epoch < draw.epochs; ++epoch) {
          if (epoch % 64 == 63) throw_if_stopped(chosen_.job.stop());
          visit(pick, positions_[first + epoch * left + number]);
        }
        if (const Pick* taken = draw.further_of(number++, pick)) visit(*taken, positions_[next_further++]);
      };
      rows_.for_each_row(input, [&](const Pick& row, std::span<const RowPiece> pieces) {
        const DropReason reason = rows_.reasons[row.row];
        if (reason == DropReason::held_out) visit(row, next_held_out++);
        if (JudgedRows::is_left(reason)) rows_.for_each_pick_of(row, pieces, use);
      });
      first = next_further;
    }
  }

  /// A window's bucket takes at most a certain size, or one row.
  void cut_windows() {
    const SelectPlan& plan = chosen_.plan;
    const std::uint64_t bucket_bytes = choose_bucket_bytes(chosen_.job.budget(), estimate_bytes());
    for (std::size_t split = 0; split < plan.splits(); ++split) {
      const auto end_window = [&](std::size_t part) {
        first_positions_.push_back(added_);
        ++layout_.first_windows[part + 1];
      };
      layout_.first_windows.resize((split + 1) * plan.parts + 1);
      SplitCutter cutter(plan, chosen_.outcome, split, chosen_.choice, end_window);
      const auto add = [&](const std::uint32_t* measures) {
        cutter.add(measures, cutter.window_bytes() + bytes_of_row(measures) > bucket_bytes);
        ++added_;
        return true;
      };
      if (split == kHeldOutSplit) {
        chosen_.for_each_held_out([&](const Pick& row) { add(row.measures.data()); });
      } else {
        const auto list_measures = [&](auto put) {
          for_each_use(
              [&](const Pick& pick, std::uint64_t position) { put(position, pick.measures.data()); });
        };
        const std::uint64_t stretch = bytes_for_stretch(chosen_.job, plan, positions_.size());
        visit_by_position(positions_.size(), rows_.measures.count(), stretch, chosen_.job.stop(),
                          list_measures, add);
      }
      cutter.finish();
    }
    std::partial_sum(layout_.first_windows.begin(), layout_.first_windows.end(),
                     layout_.first_windows.begin());
  }

  std::uint64_t estimate_bytes() const {
    const RowForm& form = chosen_.plan.form();
    const RowCount training = chosen_.outcome.count_of_split(kTrainingSplit);
    const RowCount held_out = chosen_.outcome.count_of_split(kHeldOutSplit);
    return (training.tokens + held_out.tokens) * form.tracks[0].token_bytes() +
           (training.rows + held_out.rows) * bytes_in_bucket({.rows = 1, .sentences = 1}, form);
  }

  std::uint64_t bytes_of_row(const std::uint32_t* measures) const {
    return bytes_in_bucket(rows_.measures.amount_of(measures), chosen_.plan.form());
  }

  void send_picks(const WindowFinder& windows) {
    const SelectPlan& plan = chosen_.plan;
    const std::size_t scatterers = scatterers_of(plan);
    const std::size_t units_in_list =
        std::clamp<std::size_t>(plan.set().units.size() / 1024, 1, kMostUnitsInList);
    PickList list;
    std::size_t scatterer = 0;
    std::size_t end_unit = plan.first_unit_of(1, scatterers);
    layout_.starts.resize(first_positions_.size());
    const auto end_scatterer = [&] {
      list.send(chosen_.choice, channel_of(Sent::picks, scatterer));
      std::partial_sum(layout_.starts.begin(), layout_.starts.end(), layout_.starts.begin());
      layout_.send(chosen_.choice, scatterer++);
      std::ranges::fill(layout_.starts, 0);
      end_unit = plan.first_unit_of(scatterer + 1, scatterers);
    };
    for_each_use([&](const Pick& pick, std::uint64_t position) {
      const UnitRow row = pick.place;
      while (row.unit >= end_unit) end_scatterer();
      const bool has_enough_units = list.readings.size() == units_in_list && !list.reaches(row.unit, row.row);
      if (has_enough_units || list.picks.size() == PickList::kMostPicks)
        list.send(chosen_.choice, channel_of(Sent::picks, scatterer));
      list.add(row.unit, row.row, pick.piece);
      list.places.push_back(windows.place_of(position));
      layout_.starts[list.places.back().window + 1] += bytes_of_row(pick.measures.data());
    });
    while (scatterer < scatterers) end_scatterer();
  }

  const Chosen& chosen_;
  JudgedRows& rows_;
  /// For each pick of the order without a shuffle.
  const NumberArray positions_;
  /// The positions that have been given a window, and the first of each window that has ended or begun.
  std::uint64_t added_ = 0;
  std::vector<std::uint64_t> first_positions_ = {0};
  BucketLayout layout_;
};

}  // namespace

void send_order(Job& job, const SelectPlan& plan, JudgedRows& rows, const std::vector<Draw>& draws,
                Outcome& outcome, BlockSink& choice) {
  const Chosen chosen{job, plan, rows, draws, outcome, choice};
  if (plan.options.shuffle) return ShuffledOrder(chosen).send();
  StreamedOrder training(chosen, kTrainingSplit);
  for (std::size_t input = 0; input < draws.size(); ++input) training.add_draw(input);
  training.finish();
  if (plan.splits() == 1) return;
  StreamedOrder held_out(chosen, kHeldOutSplit);
  chosen.for_each_held_out([&](const Pick& row) { held_out.add(row); });
  held_out.finish();
}

}  // namespace lmprep
