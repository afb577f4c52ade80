#include "jobs/learn/pair_queue.hpp"

#include <algorithm>
#include <tuple>

namespace lmprep {
namespace {

/// A number that sorts as the text's first eight bytes do, and so as its code points do.
std::uint64_t sorting_prefix(std::string_view text) {
  std::uint64_t prefix = 0;
  text.copy(reinterpret_cast<char*>(&prefix), sizeof prefix);
  return __builtin_bswap64(prefix);
}

}  // namespace

std::optional<PairId> PairQueue::take() {
  while (!heap_.empty() || lower_floor()) {
    std::ranges::pop_heap(heap_, [this](const Entry& a, const Entry& b) { return comes_later(a, b); });
    const Entry top = heap_.back();
    heap_.pop_back();
    if (top.count == pairs_[top.pair].count) return top.pair;
    offer(top.pair);
  }
  return std::nullopt;
}

void PairQueue::push(PairId pair) {
  const SymbolPair symbols = pairs_[pair].symbols;
  const std::uint64_t precedence = ties_ == Ties::smallest_numbers
                                       ? ~(std::uint64_t{symbols.left} << 32 | symbols.right)
                                       : sorting_prefix(symbols_.text(symbols.left));
  heap_.push_back({pairs_[pair].count, precedence, pair});
  std::ranges::push_heap(heap_, [this](const Entry& a, const Entry& b) { return comes_later(a, b); });
}

bool PairQueue::comes_later(const Entry& a, const Entry& b) const {
  if (a.count != b.count) return a.count < b.count;
  if (a.precedence != b.precedence) return a.precedence < b.precedence;
  const SymbolPair first = pairs_[a.pair].symbols;
  const SymbolPair second = pairs_[b.pair].symbols;
  if (first.left != second.left) return symbols_.text(first.left) < symbols_.text(second.left);
  return symbols_.text(first.right) < symbols_.text(second.right);
}

bool PairQueue::lower_floor() {
  constexpr std::int64_t kStep = 3;
  std::int64_t highest = 0;
  for (const CountedPair& pair : pairs_) highest = std::max(highest, pair.count);
  if (highest < least_count_) return false;
  floor_ = std::max(highest / kStep, least_count_);
  for (PairId pair = 0; pair < pairs_.size(); ++pair) offer(pair);
  return true;
}

}  // namespace lmprep
