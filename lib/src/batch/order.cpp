#include "batch/order.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "base/require.hpp"

namespace lmprep {

// NumPy keeps as many low bits of a draw as the item's number has, and draws again if that is above the
// number. A block ends where the numbers lose a bit, so that one mask serves all of it.
std::span<const std::uint32_t> NumpyShuffler::draw_partners(std::uint32_t last) {
  constexpr std::uint32_t kBlock = 4096;
  const std::uint32_t mask = UINT32_MAX >> std::countl_zero(last);
  const std::uint32_t count = std::min(kBlock, last - mask / 2);
  partners_.resize(count);
  for (std::uint32_t kept = 0; kept < count;) {
    const auto draw = static_cast<std::uint32_t>(random_() & mask);
    partners_[kept] = draw;
    kept += draw <= last - kept ? 1 : 0;  // no branch, which would often be guessed wrong
  }
  return partners_;
}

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

Order numpy_permutation(std::uint64_t count, std::uint32_t seed, const std::stop_token& stop) {
  Order order = natural_order(count);
  NumpyShuffler(seed).shuffle(std::span(order), stop);
  return order;
}

// A Feistel network permutes all numbers of an even count of bits. Applied again until the result is below
// `count`, which takes four tries at most on average, it permutes those alone.
std::uint64_t permuted(std::uint64_t number, std::uint64_t count, std::uint32_t seed, std::uint64_t pass) {
  constexpr std::uint64_t kRounds = 6;
  const auto half_bits = (std::bit_width(count - 1) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  do {
    std::uint64_t high = number >> half_bits;
    std::uint64_t low = number & mask;
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      high ^= hash_block(bytes_of(std::array{pass, round, low}), seed) & mask;
      std::swap(high, low);
    }
    number = high << half_bits | low;
  } while (number >= count);
  return number;
}

EpochShuffle::EpochShuffle(std::uint32_t epoch, std::uint32_t seed, bool shuffles)
    : seed_(seed + epoch), shuffles_(shuffles) {
  require(!shuffles || epoch <= UINT32_MAX - seed, "seed + epoch must fit 32 bits, as NumPy's seeds do");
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
    std::vector<std::uint32_t> positions(std::min<std::uint64_t>(longest + 1, 1 << kDigitBits));
    for (const std::uint32_t number : order) ++positions[digit(number)];
    std::exclusive_scan(positions.begin(), positions.end(), positions.begin(), 0U);
    throw_if_stopped(stop);
    for (const std::uint32_t number : order) sorted[positions[digit(number)]++] = number;
    order.swap(sorted);
  }
}

}  // namespace lmprep
