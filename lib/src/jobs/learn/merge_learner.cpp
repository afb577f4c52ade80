#include "jobs/learn/merge_learner.hpp"

#include <algorithm>
#include <numeric>

#include "base/prefetch.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

/// Nearly all pieces are rarer than this, so the counts that a merge looks up stay in the cache.
constexpr std::int64_t kSharedWeights = 1024;
constexpr std::size_t kFirstPairSlots = 1 << 14;
/// How far ahead of a merge its gaps are prefetched, and then their neighbours' pairs.
constexpr std::size_t kGapsAhead = 16;
constexpr std::size_t kPairsAhead = 8;

}  // namespace

MergeLearner::MergeLearner(Symbols& symbols, Ties ties, std::int64_t least_count, std::size_t gaps)
    : symbols_(symbols),
      weights_(kSharedWeights),
      queue_(symbols, pairs_, ties, least_count),
      first_pairs_(kFirstPairSlots) {
  std::iota(weights_.begin(), weights_.end(), 0);
  gaps_.reserve(gaps + 1);
  gaps_.push_back({kNoPair, 0});
  places_.reserve(3 * gaps);  // what is never written costs nothing
  pairs_.push_back({{}, 0});  // kNoPair
  list_ends_.push_back(0);
}

void MergeLearner::add_piece(std::span<const Symbol> piece, std::int64_t count) {
  tokens_ += count * std::ssize(piece);
  if (piece.size() < 2) return;
  const std::uint32_t weight = weight_of(count);
  for (std::size_t i = 0; i < piece.size(); ++i) {
    std::ranges::fill(gaps_.extend(symbols_.width(piece[i])), Gap{kNoPair, weight});
    if (i + 1 == piece.size()) break;
    const PairId pair = first_pair({piece[i], piece[i + 1]});
    pairs_[pair].count += count;
    gaps_[gaps_.size() - 1].pair = pair;
  }
}

std::uint64_t MergeLearner::bytes() const {
  const std::uint64_t of_gaps = gaps_.size() * sizeof(Gap) + places_.size() * sizeof(std::uint32_t);
  const std::uint64_t of_pairs = pairs_.size() * (sizeof(CountedPair) + sizeof(std::uint64_t));
  return of_gaps + of_pairs + weights_.size() * sizeof(std::int64_t) + queue_.bytes() + symbols_.bytes();
}

std::uint64_t MergeLearner::bytes_for_merge() const {
  const std::uint64_t first_lists = places_.empty() ? gaps_.size() * sizeof(std::uint32_t) : 0;
  const std::uint64_t copy_when_growing = pairs_.size() * sizeof(CountedPair);
  return bytes() + first_lists + copy_when_growing;
}

std::uint32_t MergeLearner::weight_of(std::int64_t count) {
  if (count < kSharedWeights) return static_cast<std::uint32_t>(count);
  weights_.push_back(count);
  return static_cast<std::uint32_t>(weights_.size() - 1);
}

PairId MergeLearner::add_pair(SymbolPair symbols) {
  if (pairs_.size() == UINT32_MAX)
    throw Error(ErrorKind::data, "the text has more than 4 billion distinct pairs; learn from a part of it");
  pairs_.push_back({symbols, 0});
  return static_cast<PairId>(pairs_.size() - 1);
}

PairId MergeLearner::first_pair(SymbolPair symbols) {
  PairId& slot = first_pair_slot(symbols);
  if (slot != kNoPair) return slot;
  const PairId added = add_pair(symbols);
  slot = added;
  if (4 * pairs_.size() > first_pairs_.size()) {
    first_pairs_.assign(2 * first_pairs_.size(), kNoPair);
    for (PairId pair = 1; pair < pairs_.size(); ++pair) first_pair_slot(pairs_[pair].symbols) = pair;
  }
  return added;
}

PairId& MergeLearner::first_pair_slot(SymbolPair symbols) {
  const std::uint64_t hash = symbols.left * 0x9E3779B97F4A7C15 + symbols.right * 0xC2B2AE3D27D4EB4F;
  for (std::size_t at = hash >> 32;; ++at) {
    PairId& slot = first_pairs_[at & (first_pairs_.size() - 1)];
    if (slot == kNoPair || pairs_[slot].symbols == symbols) return slot;
  }
}

std::optional<SymbolPair> MergeLearner::merge_next() {
  if (!first_pairs_.empty()) {
    first_pairs_ = std::vector<PairId>();
    list_new_pairs([&](auto visit) {
      for (std::uint32_t place = 0; place < gaps_.size(); ++place) visit(place);
    });
  }
  const std::optional<PairId> best = queue_.take();
  if (!best) return std::nullopt;

  const SymbolPair merged = pairs_[*best].symbols;
  const Symbol known_symbols = symbols_.size();
  joined_ = symbols_.intern(symbols_.text(merged.left) + symbols_.text(merged.right));
  const bool is_known = joined_ < known_symbols;
  before_joined_.resize(symbols_.size());
  after_joined_.resize(symbols_.size());
  moved_.clear();

  if (is_known) renew_pairs_of_joined();
  close_gaps(*best);
  if (is_known) std::ranges::sort(moved_);
  const PairId first_new = first_unlisted();
  list_new_pairs([&](auto visit) { std::ranges::for_each(moved_, visit); });
  for (PairId pair = first_new; pair < pairs_.size(); ++pair) queue_.offer(pair);
  return merged;
}

PairId MergeLearner::pair_before_joined(Symbol other) {
  PairId& pair = before_joined_[other];
  if (pair < first_unlisted()) pair = add_pair({other, joined_});
  return pair;
}

PairId MergeLearner::pair_after_joined(Symbol other) {
  if (other == joined_) return pair_before_joined(other);
  PairId& pair = after_joined_[other];
  if (pair < first_unlisted()) pair = add_pair({joined_, other});
  return pair;
}

// A symbol is made twice only if the text spells out `</w>`. Its old pairs may then gain gaps, so they are
// replaced by new ones. That takes a pass over all pairs.
void MergeLearner::renew_pairs_of_joined() {
  for (PairId old = 1; old < first_unlisted(); ++old) {
    const SymbolPair symbols = pairs_[old].symbols;
    if (pairs_[old].count == 0 || (symbols.left != joined_ && symbols.right != joined_)) continue;
    const PairId renewed =
        symbols.left == joined_ ? pair_after_joined(symbols.right) : pair_before_joined(symbols.left);
    for (const std::uint32_t place : places_of(old)) {
      if (gaps_[place].pair == old) move_gap(place, renewed);
    }
  }
}

void MergeLearner::close_gaps(PairId merged) {
  const std::uint32_t left_width = symbols_.width(pairs_[merged].symbols.left);
  const std::uint32_t right_width = symbols_.width(pairs_[merged].symbols.right);
  const std::span<const std::uint32_t> places = places_of(merged);
  for (const std::uint32_t place : places.first(std::min(places.size(), kGapsAhead)))
    prefetch_line(&gaps_[place]);

  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i + kGapsAhead < places.size()) {
      prefetch_line(&gaps_[places[i + kGapsAhead] - left_width]);
      prefetch_line(&gaps_[places[i + kGapsAhead] + right_width]);
      prefetch_line(&pairs_[gaps_[places[i + kPairsAhead] - left_width].pair]);
      prefetch_line(&pairs_[gaps_[places[i + kPairsAhead] + right_width].pair]);
    }
    Gap& gap = gaps_[places[i]];
    if (gap.pair != merged) continue;
    gap.pair = kNoPair;
    tokens_ -= weights_[gap.weight];

    const std::uint32_t before = places[i] - left_width;
    if (const PairId pair = gaps_[before].pair; pair != kNoPair)
      move_gap(before, pair_before_joined(pairs_[pair].symbols.left));
    const std::uint32_t after = places[i] + right_width;
    if (const PairId pair = gaps_[after].pair; pair != kNoPair)
      move_gap(after, pair_after_joined(pairs_[pair].symbols.right));
  }
  pairs_[merged].count = 0;
}

inline void MergeLearner::move_gap(std::uint32_t place, PairId to) {
  Gap& gap = gaps_[place];
  const std::int64_t count = weights_[gap.weight];
  pairs_[gap.pair].count -= count;
  pairs_[to].count += count;
  gap.pair = to;
  moved_.push_back(place);
}

// A counting sort. Each new list's end holds first its size, then its start, and moves on as it is filled.
template <class ForEachPlace>
void MergeLearner::list_new_pairs(ForEachPlace for_each_place) {
  const std::span<std::uint64_t> new_ends = list_ends_.extend(pairs_.size() - first_unlisted());
  std::ranges::fill(new_ends, 0);
  for_each_place([&](std::uint32_t place) {
    if (const PairId pair = gaps_[place].pair; pair != kNoPair) ++list_ends_[pair];
  });
  std::uint64_t start = places_.size();
  for (std::uint64_t& end : new_ends) {
    const std::uint64_t size = end;
    end = start;
    start += size;
  }
  places_.resize(start);
  for_each_place([&](std::uint32_t place) {
    if (const PairId pair = gaps_[place].pair; pair != kNoPair) places_[list_ends_[pair]++] = place;
  });
}

std::span<const std::uint32_t> MergeLearner::places_of(PairId pair) const {
  return {places_.data() + list_ends_[pair - 1], places_.data() + list_ends_[pair]};
}

}  // namespace lmprep
