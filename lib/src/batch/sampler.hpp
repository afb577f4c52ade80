// Which of an epoch's items each rank takes in each step.
#pragma once

#include <cstdint>

namespace lmprep {

/// The items that one rank takes in one step.
struct ItemRange {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// What becomes of items that do not fill a last step.
enum class LastStep {
  drop,
  /// They are spread as evenly as they go, and a rank may get none.
  spread,
  /// The same, but every rank gets one. The step before leaves some over for that. Where it cannot, the ranks
  /// without one take the epoch's first items again.
  one_for_each_rank,
};

/// In each step, each rank in turn takes the next `per_rank` items, and every rank takes the same number of
/// steps. The number of items that all ranks have taken is thus the whole state, and a sampler with other
/// ranks can go on from there.
struct Sampler {
  std::uint64_t items = 0;
  std::uint64_t done = 0;  ///< Before the first step.
  std::uint32_t per_rank = 1;
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;
  LastStep last_step = LastStep::spread;

  std::uint64_t per_step() const { return std::uint64_t{per_rank} * world_size; }
  std::uint64_t steps() const;
  /// These two throw if there are not so many steps.
  ItemRange items_of(std::uint64_t step) const;
  std::uint64_t done_after(std::uint64_t step_count) const;
};

void check_rank(std::uint32_t rank, std::uint32_t world_size);

}  // namespace lmprep
