#include "batch/order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "base/stop.hpp"

namespace lmprep {

Order natural_order(std::uint64_t count) {
  if (count > UINT32_MAX) {
    throw Error(ErrorKind::data,
                fmt::format("{} samples are above the limit of {}; spread them over directories, as a:b:c",
                            count, UINT32_MAX));
  }
  Order order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// Not std::shuffle, whose draws differ from NumPy's and between standard libraries.
Order numpy_permutation(std::uint64_t count, std::uint32_t seed, const std::stop_token& stop) {
  Order order = natural_order(count);
  std::mt19937 random(seed);
  for (std::uint64_t i = count; i-- > 1;) {
    throw_if_stopped(stop);
    const std::uint64_t mask = std::bit_ceil(i + 1) - 1;
    std::uint64_t other = random() & mask;
    while (other > i) other = random() & mask;
    std::swap(order[i], order[other]);
  }
  return order;
}

// A radix sort. Lengths seldom pass 16 bits, so it is mostly one pass.
void sort_by_length(Order& order, std::span<const std::uint32_t> lengths, const std::stop_token& stop) {
  constexpr int kDigitBits = 16;
  const std::uint64_t longest = lengths.empty() ? 0 : std::ranges::max(lengths);
  Order sorted(order.size());
  for (int shift = 0; longest >> shift != 0; shift += kDigitBits) {
    const auto digit = [&](std::uint32_t number) {
      return static_cast<std::uint16_t>(lengths[number] >> shift);
    };
    std::vector<std::uint32_t> places(std::min<std::uint64_t>(longest + 1, 1 << kDigitBits));
    for (const std::uint32_t number : order) ++places[digit(number)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    throw_if_stopped(stop);
    for (const std::uint32_t number : order) sorted[places[digit(number)]++] = number;
    order.swap(sorted);
  }
}

}  // namespace lmprep
