// NumPy's shuffle and stable sort, on the numbers of samples or batches.
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

namespace lmprep {

using Order = std::vector<std::uint32_t>;

/// 0, 1, 2, ... Throws if 32 bits cannot number them.
Order natural_order(std::uint64_t count);

/// What `numpy.random.permutation(count)` gives after `numpy.random.seed(seed)`.
Order numpy_permutation(std::uint64_t count, std::uint32_t seed, const std::stop_token& stop);

/// Sorts by `lengths[number]`, and leaves equals in their order.
void sort_by_length(Order& order, std::span<const std::uint32_t> lengths, const std::stop_token& stop);

}  // namespace lmprep
