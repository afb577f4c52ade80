// How ranks share a list of items, and how a state finds its place in one. All loaders do both alike.
#pragma once

#include <cstdint>

namespace lmprep {

/// The items that one rank takes in one step.
struct Turn {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// Deals items out in rounds, in which each rank in turn takes `each` of them. The number of items that all
/// ranks have taken is thus the whole state, and another deal can go on from there with other ranks.
///
/// Every rank takes the same number of steps. If too few items remain for a last round, they are dropped, or
/// else spread as evenly as they go.
struct Deal {
  std::uint64_t items = 0;
  std::uint64_t done = 0;  ///< Before the first step.
  std::uint32_t each = 1;
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;
  bool drop_last = false;

  std::uint64_t round() const { return std::uint64_t{each} * world_size; }
  std::uint64_t steps() const;
  /// These two throw if there are not so many steps.
  Turn turn(std::uint64_t step) const;
  std::uint64_t done_after(std::uint64_t step_count) const;
};

void check_rank(std::uint32_t rank, std::uint32_t world_size);

/// Throws unless a state has the version that this library writes.
void check_state_version(std::uint32_t found, std::uint32_t written);

}  // namespace lmprep
