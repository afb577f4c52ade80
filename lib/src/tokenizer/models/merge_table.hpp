#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tokenizer/models/merger.hpp"

namespace lmprep {

/// The merges as the Merger's rules.
class MergeTable {
 public:
  /// Of two merges of one pair, Hugging Face keeps the later, and subword-nmt the earlier.
  enum class Repeats { last_counts, first_counts };

  MergeTable(const std::vector<Merge>& merges, Repeats repeats)
      : slot_count_(std::bit_ceil(2 * merges.size() + 2)),
        hash_shift_(64 - std::countr_zero(slot_count_)),
        slots_(slot_count_) {
    std::ranges::fill(slots_, kEmpty);
    results_.reserve(merges.size());
    for (const Merge& merge : merges) {
      const std::uint64_t pair = pair_of(merge.left, merge.right);
      std::uint64_t& slot = slots_[slot_of(pair)];
      if (slot == kEmpty || repeats == Repeats::last_counts) slot = pair << kTokenIdBits | results_.size();
      results_.push_back(merge.result);
    }
  }

  std::uint32_t rank_of(std::uint32_t left, std::uint32_t right, std::string_view /*bytes*/) const {
    return slots_[slot_of(pair_of(left, right))] & kNoRank;
  }
  std::uint32_t result_of(std::uint32_t rank, std::string_view /*bytes*/) const { return results_[rank]; }

 private:
  static constexpr std::uint64_t kEmpty = UINT64_MAX;

  static std::uint64_t pair_of(std::uint32_t left, std::uint32_t right) {
    return std::uint64_t{left} << kTokenIdBits | right;
  }

  std::size_t slot_of(std::uint64_t pair) const {
    for (std::size_t slot = pair * 0x9E3779B97F4A7C15 >> hash_shift_;;
         slot = (slot + 1) & (slot_count_ - 1)) {
      if (slots_[slot] >> kTokenIdBits == pair || slots_[slot] == kEmpty) return slot;
    }
  }

  std::size_t slot_count_;
  int hash_shift_;
  /// An open hash table. An entry is a pair of ids, then its rank.
  Buffer<std::uint64_t> slots_;
  std::vector<std::uint32_t> results_;
};

}  // namespace lmprep
