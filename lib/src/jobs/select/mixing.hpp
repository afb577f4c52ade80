// The steps that depend on the seed. docs/reference/formats.md defines both, and they never change.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "output/gather/windows.hpp"

namespace lmprep {

void shuffle_rows(std::span<std::uint64_t> rows, std::uint64_t seed);

/// What one input gives to a mix: all of its rows so many times, and then some of them once more.
struct Draw {
  std::uint64_t epochs = 0;
  /// Ascending.
  std::vector<std::uint64_t> further = {};
};

/// Draws `share` tokens from `rows`, or less than a row more. They must have some tokens.
Draw draw_rows(std::vector<std::uint64_t> rows, const RowSizes& sizes, std::uint64_t share,
               std::uint64_t seed, std::size_t input);

}  // namespace lmprep
