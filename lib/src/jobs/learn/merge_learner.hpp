// BPE's loop: merge the commonest pair of neighbours in all pieces, again and again.
//
// The distinct pieces lie end to end, with a *gap* before each of their code points. A gap between two
// symbols names their pair; a gap within a symbol, or between two pieces, names none. So the gaps on either
// side of an occurrence lie exactly the widths of its two symbols away, and no links are needed.
//
// Each pair lists the gaps at which it was made, in rising order. A merge walks that list and passes over
// the gaps that name another pair by now. At the others it takes the piece's count from the two neighbouring
// pairs, and gives it to two pairs with the new symbol. All pairs that a merge makes hold that symbol, so
// they are found by their other symbol in an array, and no pair's list or count ever grows afterwards.
//
// A merged gap is closed for good and adds at most two entries to the lists. All merges together thus take
// time and memory linear in the gaps, however long a piece is.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "jobs/learn/pair_queue.hpp"

namespace lmprep {

/// The result depends neither on the order of the pieces nor on whether equal ones are added apart.
class MergeLearner {
 public:
  /// Gaps are numbered in 32 bits.
  static constexpr std::uint64_t kMostGaps = UINT32_MAX - 1;

  /// `symbols` must outlive it, and gets the merged ones. `gaps` is the sum of all pieces' widths.
  MergeLearner(Symbols& symbols, Ties ties, std::int64_t least_count, std::size_t gaps);

  void add_piece(std::span<const Symbol> piece, std::int64_t count);
  /// After the last piece. Gives nothing if no pair is common enough.
  std::optional<SymbolPair> merge_next();
  /// The symbols that all occurrences of the pieces now have.
  std::int64_t tokens() const { return tokens_; }
  /// The memory that it takes now.
  std::uint64_t bytes() const;
  /// The most that it can take during the next merge.
  std::uint64_t bytes_for_merge() const;

 private:
  static constexpr PairId kNoPair = 0;

  struct Gap {
    PairId pair;
    std::uint32_t weight;  ///< The index of its piece's count.
  };

  std::uint32_t weight_of(std::int64_t count);
  PairId add_pair(SymbolPair symbols);
  PairId first_pair(SymbolPair symbols);
  PairId& first_pair_slot(SymbolPair symbols);
  /// These two give the pair of `other` and the symbol that is being made.
  PairId pair_before_joined(Symbol other);
  PairId pair_after_joined(Symbol other);

  void renew_pairs_of_joined();
  void close_gaps(PairId merged);
  void move_gap(std::uint32_t place, PairId to);
  /// `for_each_place` visits, in rising order, all gaps of the pairs that have no list yet.
  template <class ForEachPlace>
  void list_new_pairs(ForEachPlace for_each_place);
  std::span<const std::uint32_t> places_of(PairId pair) const;
  PairId first_unlisted() const { return static_cast<PairId>(list_ends_.size()); }

  Symbols& symbols_;
  Buffer<Gap> gaps_;
  std::vector<std::int64_t> weights_;
  Buffer<CountedPair> pairs_;
  PairQueue queue_;
  std::int64_t tokens_ = 0;

  /// The lists of all pairs, one after the other, and where each ends.
  Buffer<std::uint32_t> places_;
  Buffer<std::uint64_t> list_ends_;

  /// An open hash table of the pairs, until the first merge.
  std::vector<PairId> first_pairs_;

  // Of the merge under way. The two arrays are by symbol, and an entry counts only if it is unlisted.
  Symbol joined_ = 0;
  std::vector<PairId> before_joined_;
  std::vector<PairId> after_joined_;
  Buffer<std::uint32_t> moved_;
};

}  // namespace lmprep
