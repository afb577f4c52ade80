#include "jobs/select/choice/draw.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/select/choice/memory.hpp"
#include "jobs/select/choice/mixing.hpp"
#include "jobs/select/steps/cuts.hpp"
#include "jobs/select/steps/row_hashes.hpp"
#include "rows/row_reader.hpp"

namespace lmprep {
namespace {

/// How far an input may miss its share.
std::uint64_t tolerance_of(std::uint64_t share) { return share / 100; }

class Drawer {
 public:
  Drawer(Job& job, const SelectPlan& plan, JudgedRows& rows, Outcome& outcome)
      : job_(job), plan_(plan), rows_(rows), outcome_(outcome) {}

  Draw draw(std::size_t input, std::uint64_t share) {
    InputCounts& counts = outcome_.inputs[input];
    Draw draw{.epochs = share == 0 ? 0 : share / counts.left.tokens};
    counts.out = {draw.epochs * counts.left.rows, draw.epochs * counts.left.tokens};
    if (counts.out.tokens != share) draw_further(input, share, draw);
    if (counts.out.tokens + tolerance_of(share) < share) {
      job_.warn({fmt::format("it gives {} tokens for a share of {}, since no other row fits; mix more tokens",
                             counts.out.tokens, share),
                 plan_.inputs.names[input]});
    }
    if (draw.epochs == 0) drop_undrawn_rows(input, draw);
    return draw;
  }

 private:
  void draw_further(std::size_t input, std::uint64_t share, Draw& draw) {
    InputCounts& counts = outcome_.inputs[input];
    const std::uint64_t picks = counts.left.rows;
    require_memory_for_rows(job_, plan_, std::max<std::uint64_t>(picks, rows_.reasons.size()), 0);
    const std::uint64_t seed = plan_.options.seed + (std::uint64_t{input + 1} << 48);
    const NumberArray positions = shuffled_positions(picks, seed, job_.stop());
    const auto list_tokens = [&](auto put) {
      std::uint64_t number = 0;
      rows_.for_each_left(input, [&](const Pick& pick) {
        const std::uint32_t tokens = rows_.tokens_of(pick);
        put(positions[number++], &tokens);
      });
    };
    std::vector<bool> taken;  // by position
    taken.reserve(picks);
    std::uint64_t overshooting = UINT64_MAX;
    const auto take = [&](const std::uint32_t* tokens) {
      const bool fits = counts.out.tokens + *tokens <= share + tolerance_of(share);
      if (!fits && plan_.can_cut_rows()) overshooting = taken.size();
      taken.push_back(fits);
      if (fits) counts.out.add(*tokens);
      return counts.out.tokens < share && overshooting == UINT64_MAX;
    };
    visit_by_position(picks, 1, bytes_for_stretch(job_, plan_, picks), job_.stop(), list_tokens, take);

    taken.resize(picks);
    draw.further.resize(picks);
    for (std::uint64_t number = 0; number < picks; ++number) {
      heed_stop(job_.stop(), number);
      if (taken[positions[number]]) draw.further[number] = true;
      if (positions[number] == overshooting) draw.cut_number = number;
    }
    if (overshooting != UINT64_MAX) cut_to_fit(input, share - counts.out.tokens, draw);
  }

  void cut_to_fit(std::size_t input, std::uint64_t tokens, Draw& draw) {
    Pick whole;
    std::uint64_t number = 0;
    rows_.for_each_left(input, [&](const Pick& pick) {
      if (number++ == draw.cut_number) whole = pick;
    });
    if (!cutter_) cutter_.emplace(job_, plan_);
    const UnitRow place = whole.place;
    std::optional<RowPiece> shorter;
    RowReader reader(plan_.set(), RowReader::Ids::unchecked);
    reader.read({plan_.set().units[place.unit], place.row, place.row + 1}, [&](const Row& row) {
      const std::size_t size = row.tracks[0].ids.size;
      if (whole.piece ? size < whole.piece->end : size != rows_.tokens_of(whole)) throw changed_rows_error();
      const RowPiece piece = whole.piece ? *whole.piece : cutter_->whole(row, place.row);
      shorter = cutter_->shorten(row, piece, tokens);
      if (!shorter) return;
      RowHasher hasher(plan_);
      outcome_.shortened_rows.push_back({hasher.hash_piece(row, *shorter), hasher.hash_piece(row, piece)});
    });
    if (!shorter) return;
    draw.cut = rows_.piece_of(whole, *shorter);
    draw.further[draw.cut_number] = true;
    outcome_.inputs[input].out.add(shorter->tokens());
  }

  /// A row counts as dropped if nothing of it was drawn. Its tokens count one by one.
  void drop_undrawn_rows(std::size_t input, const Draw& draw) {
    const std::span<DropReason> reasons = rows_.reasons_of(input);
    std::ranges::replace(reasons, DropReason::none, DropReason::not_drawn);
    std::uint64_t number = 0;
    rows_.for_each_left(input, [&](const Pick& pick) {
      if (draw.further_of(number++, pick) != nullptr) rows_.reasons[pick.row] = DropReason::none;
    });
    RowCount& undrawn = outcome_.reasons[static_cast<std::size_t>(DropReason::not_drawn)];
    undrawn.rows += static_cast<std::uint64_t>(std::ranges::count(reasons, DropReason::not_drawn));
    undrawn.tokens += outcome_.inputs[input].left.tokens - outcome_.inputs[input].out.tokens;
  }

  Job& job_;
  const SelectPlan& plan_;
  JudgedRows& rows_;
  Outcome& outcome_;
  std::optional<DocumentCutter> cutter_;  ///< Once a draw needs it.
};

}  // namespace

std::vector<Draw> draw_inputs(Job& job, const SelectPlan& plan, JudgedRows& rows, Outcome& outcome) {
  const SelectOptions& options = plan.options;
  std::vector<Draw> draws(outcome.inputs.size());
  std::vector<std::uint64_t> available;
  for (InputCounts& counts : outcome.inputs) {
    counts.out = counts.left;
    available.push_back(counts.left.tokens);
  }
  if (!plan.mixes()) return draws;
  for (std::size_t input = 0; input < options.weights.size(); ++input) {
    if (options.weights[input] == 0 || available[input] != 0) continue;
    throw Error(ErrorKind::data,
                "no tokens of this input are left to draw its share from; give it the weight 0",
                plan.inputs.names[input]);
  }
  const std::vector<std::uint64_t> shares = shares_of_tokens(available, options.weights, options.tokens);
  Drawer drawer(job, plan, rows, outcome);
  for (std::size_t input = 0; input < shares.size(); ++input)
    draws[input] = drawer.draw(input, shares[input]);
  return draws;
}

}  // namespace lmprep
