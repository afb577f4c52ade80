// What the loaders with batches of one shape have in common.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <numeric>
#include <span>

#include "base/require.hpp"

namespace lmprep {

/// Attention kernels count a batch's tokens in 32 bits.
inline void check_batch_shape(std::uint32_t batch_size, std::uint32_t sequence_length) {
  require(sequence_length != 0, "sequence_length must be at least 1");
  require(batch_size != 0, "batch_size must be at least 1");
  require(std::uint64_t{batch_size} * sequence_length <= INT32_MAX,
          fmt::format("batch_size times sequence_length must not be above {}", INT32_MAX));
}

/// Counts from 0 between each two neighbouring `bounds`.
inline void count_positions_within(std::span<const std::int32_t> bounds, std::span<std::int64_t> positions) {
  for (std::size_t i = 1; i < bounds.size(); ++i)
    std::iota(positions.begin() + bounds[i - 1], positions.begin() + bounds[i], std::int64_t{0});
}

}  // namespace lmprep
