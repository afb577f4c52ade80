// --weights and --tokens. docs/reference/formats.md defines the draw.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jobs/select/choice/judged_rows.hpp"

namespace lmprep {

/// What one input gives to the result: all of the picks that it has left so many times, and then some of them
/// once more. Picks are numbered in the input's order.
struct Draw {
  std::uint64_t epochs = 1;
  /// By pick. Empty if none is taken once more.
  std::vector<bool> further = {};
  /// Of one of those, only this beginning is taken.
  std::uint64_t cut_number = UINT64_MAX;
  Pick cut = {};

  /// What is taken of a pick after the epochs, or null.
  const Pick* further_of(std::uint64_t number, const Pick& pick) const {
    if (further.empty() || !further[number]) return nullptr;
    return number == cut_number ? &cut : &pick;
  }
};

/// One for each input. It fills in what the outcome says went out, and drops the rows that were not drawn.
std::vector<Draw> draw_inputs(Job& job, const SelectPlan& plan, JudgedRows& rows, Outcome& outcome);

}  // namespace lmprep
