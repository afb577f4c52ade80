#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "jobs/learn/symbols.hpp"

namespace lmprep {

/// An index into the list of pairs.
using PairId = std::uint32_t;

struct CountedPair {
  SymbolPair symbols;
  std::int64_t count;
};

/// Which of two pairs with the same count is merged first.
enum class Ties {
  smallest_numbers,  ///< As in `tokenizers`.
  greatest_texts,    ///< As in subword-nmt.
};

/// Finds the commonest of a growing list of pairs, whose counts only fall once they have been offered.
///
/// Most pairs are too rare ever to be merged, so the heap holds only those that reach a floor. When it runs
/// empty, the floor is lowered and the list is searched again. Nothing is done when a count falls: an entry
/// is never below its pair's count, and is put right when it comes to the top.
class PairQueue {
 public:
  /// `symbols` and `pairs` must outlive it. Pairs rarer than `least_count` are never given.
  PairQueue(const Symbols& symbols, const Buffer<CountedPair>& pairs, Ties ties, std::int64_t least_count)
      : symbols_(symbols), pairs_(pairs), ties_(ties), least_count_(std::max<std::int64_t>(least_count, 1)) {}

  /// For each pair that is added after the first take().
  void offer(PairId pair) {
    if (pairs_[pair].count >= floor_) push(pair);
  }
  /// The caller brings the pair's count to 0 before it calls again.
  std::optional<PairId> take();
  std::uint64_t bytes() const { return heap_.capacity() * sizeof(Entry); }

 private:
  struct Entry {
    std::int64_t count;
    /// The greater comes first. It settles most ties without a look at the pair.
    std::uint64_t precedence;
    PairId pair;
  };

  void push(PairId pair);
  bool comes_later(const Entry& a, const Entry& b) const;
  /// Returns false if no pair is left.
  bool lower_floor();

  const Symbols& symbols_;
  const Buffer<CountedPair>& pairs_;
  Ties ties_;
  std::int64_t least_count_;
  std::int64_t floor_ = INT64_MAX;
  std::vector<Entry> heap_;
};

}  // namespace lmprep
