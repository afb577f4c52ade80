#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/buffer.hpp"
#include "base/prefetch.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {

/// A number below kNoToken for each of some pairs of ids.
///
/// Half of the pairs that BPE asks about are absent, at random, so a look-up must not branch on what it
/// finds. A slot is a pair above its number. XOR with the sought pair leaves only the number in the slot that
/// has it, and something larger in all others, so the least of a bucket's four is the answer. Few buckets are
/// full, and only those send a search on to the next.
class PairTable {
 public:
  explicit PairTable(std::size_t capacity) {
    const std::size_t count = capacity * 2 / 3 + 1;
    buckets_.reserve(size_for_huge_page(count * sizeof(Bucket)) / sizeof(Bucket));
    buckets_.resize(count);
    std::ranges::fill(buckets_, Bucket{kEmpty, kEmpty, kEmpty, kEmpty});
  }

  /// Replaces the number that the pair has.
  void set(std::uint32_t left, std::uint32_t right, std::uint32_t number) {
    const std::uint64_t key = key_of(left, right);
    for (std::size_t at = home_of(key);; at = after(at)) {
      for (std::uint64_t& slot : buckets_[at]) {
        if (slot != kEmpty && (slot ^ key) > kNoToken) continue;
        slot = key | number;
        return;
      }
    }
  }

  void prefetch(std::uint32_t left, std::uint32_t right) const {
    prefetch_line(&buckets_[home_of(key_of(left, right))]);
  }

  /// kNoToken if there is none.
  [[gnu::always_inline]] std::uint32_t find(std::uint32_t left, std::uint32_t right) const {
    const std::uint64_t key = key_of(left, right);
    for (std::size_t at = home_of(key);; at = after(at)) {
      const Bucket& slots = buckets_[at];
      const std::uint64_t least =
          std::min(std::min(slots[0] ^ key, slots[1] ^ key), std::min(slots[2] ^ key, slots[3] ^ key));
      const std::uint64_t number = std::min<std::uint64_t>(least, kNoToken);
      // Only an empty slot has the top bit, and only an absent pair's number carries into the bit above it.
      const bool goes_on = ((number + 1) >> kTokenIdBits) > (slots[3] >> 63);
      if (!goes_on) [[likely]]
        return static_cast<std::uint32_t>(number);
    }
  }

 private:
  using Bucket = std::array<std::uint64_t, 4>;
  static constexpr std::uint64_t kEmpty = UINT64_MAX;

  static std::uint64_t key_of(std::uint64_t left, std::uint64_t right) {
    return left << 2 * kTokenIdBits | right << kTokenIdBits;
  }
  std::size_t home_of(std::uint64_t key) const {
    return ((key >> kTokenIdBits) * 0x9E3779B97F4A7C15 >> 32) * buckets_.size() >> 32;
  }
  std::size_t after(std::size_t at) const { return at + 1 == buckets_.size() ? 0 : at + 1; }

  Buffer<Bucket> buckets_;
};

}  // namespace lmprep
