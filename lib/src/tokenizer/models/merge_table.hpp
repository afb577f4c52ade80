#pragma once

#include <cstdint>
#include <vector>

#include "tokenizer/models/merger.hpp"

namespace lmprep {

/// A list of merges as the Merger's rules.
class MergeTable {
 public:
  /// Of two merges of one pair, Hugging Face keeps the later, and subword-nmt the earlier.
  enum class Repeats { last_counts, first_counts };

  MergeTable(const std::vector<Merge>& merges, Repeats repeats) : ranks_(merges.size()) {
    results_.reserve(merges.size());
    for (const Merge& merge : merges) {
      if (repeats == Repeats::last_counts || ranks_.find(merge.left, merge.right) == kNoRank)
        ranks_.set(merge.left, merge.right, static_cast<std::uint32_t>(results_.size()));
      results_.push_back(merge.result);
    }
  }

  const PairTable& merges() const { return ranks_; }
  static std::uint32_t rank_of(std::uint32_t merge) { return merge; }
  std::uint32_t result_of(std::uint32_t merge) const { return results_[merge]; }

 private:
  PairTable ranks_;
  std::vector<std::uint32_t> results_;
};

}  // namespace lmprep
