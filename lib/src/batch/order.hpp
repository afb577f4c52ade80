// NumPy's shuffle and stable sort, on the numbers of samples or batches.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include "base/stop.hpp"

namespace lmprep {

using Order = std::vector<std::uint32_t>;

/// `numpy.random.RandomState(seed)`, for its shuffles. std::shuffle would not do: its draws differ from
/// NumPy's, and between standard libraries.
///
/// From the last item down, each is swapped with a partner at or before it. The partners are drawn a block
/// ahead of the swaps. That keeps the unpredictable redraws out of the swapping loop, where the processor can
/// then wait for many cache misses at once.
class NumpyShuffler {
 public:
  explicit NumpyShuffler(std::uint32_t seed) : random_(seed) {}

  /// Takes up to 2^32 items.
  template <class Item>
  void shuffle(std::span<Item> items, const std::stop_token& stop) {
    for (std::size_t left = items.size(); left > 1;) {
      throw_if_stopped(stop);
      for (const std::uint32_t partner : draw_partners(static_cast<std::uint32_t>(left - 1))) {
        --left;
        std::swap(items[left], items[partner]);
      }
    }
  }

 private:
  /// For the items `last`, `last - 1`, ...: at least one, and none for item 0.
  std::span<const std::uint32_t> draw_partners(std::uint32_t last);

  std::mt19937 random_;
  std::vector<std::uint32_t> partners_;
};

/// 0, 1, 2, ... Throws if 32 bits cannot number them.
Order natural_order(std::uint64_t count);

/// What `numpy.random.permutation(count)` gives after `numpy.random.seed(seed)`.
Order numpy_permutation(std::uint64_t count, std::uint32_t seed, const std::stop_token& stop);

/// Where `number` goes in a shuffle of `count` items, without a table. The seed and the pass choose the
/// shuffle. States rely on it, so it must not change.
std::uint64_t permuted(std::uint64_t number, std::uint64_t count, std::uint32_t seed, std::uint64_t pass);

/// How a loader orders its batches or rows in one epoch. As in fairseq, it shuffles with `seed + epoch`.
class EpochShuffle {
 public:
  /// Throws if that sum is no seed.
  EpochShuffle(std::uint32_t epoch, std::uint32_t seed, bool shuffles);

  Order order_of(std::uint64_t count, const std::stop_token& stop) const {
    return shuffles_ ? numpy_permutation(count, seed_, stop) : natural_order(count);
  }

 private:
  std::uint32_t seed_;
  bool shuffles_;
};

/// Sorts by `lengths[number]`, and leaves equals in their order.
void sort_by_length(Order& order, std::span<const std::uint32_t> lengths, const std::stop_token& stop);

}  // namespace lmprep
