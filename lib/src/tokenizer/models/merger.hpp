#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/buffer.hpp"
#include "base/stop.hpp"
#include "tokenizer/models/piece_model.hpp"

namespace lmprep {

/// Above every rank.
inline constexpr std::uint32_t kNoRank = kMostTokens;

/// Byte-pair encoding itself: it joins the two neighbours of the lowest rank, the leftmost of equals,
/// until no two can be joined. One per worker.
///
/// The symbols are a linked list in an array. A joined symbol keeps the place of its left part, so the
/// order of places is that of the text. `ranks_` always holds the rank of each living symbol with the next,
/// and kNoRank everywhere else. Among few symbols the lowest is found by looking at all. Among many it
/// comes from a heap, whose entries are never removed: one that disagrees with `ranks_` is out of date.
///
/// `Rules` says what joins: `rank_of(left, right, bytes)` for two ids and the bytes that they span, and
/// `result_of(rank, bytes)` for the id that they become. If it has `kJoinsInRounds`, all occurrences of a
/// pair are joined before any pair that those joins make. That matters only where a merge is listed before
/// the merge of one of its parts.
class Merger {
 public:
  explicit Merger(EncoderOptions options) : options_(std::move(options)) {}

  /// Begins a piece that will have at most `most_symbols`. Throws if they would take too much memory.
  void begin(std::string_view piece, std::size_t most_symbols) {
    if (most_symbols > kFewSymbols)
      require_piece_fits(piece.size(), most_symbols * kBytesPerSymbol, options_);
    piece_ = piece;
    count_ = 0;
    symbols_.reserve(most_symbols + 1);
    ranks_.reserve(most_symbols + 1);
  }

  /// Adds the next symbol, which starts at this byte of the piece.
  void add(std::uint32_t id, std::size_t offset) {
    symbols_[count_] = {id, count_ - 1, count_ + 1, static_cast<std::uint32_t>(offset)};
    poll(++count_);
  }

  /// Merges, and calls `visit(id, bytes)` with each symbol that is left.
  template <class Rules, class Visit>
  void finish(const Rules& rules, Visit visit) {
    symbols_[count_] = {kNoToken, count_ - 1, count_, static_cast<std::uint32_t>(piece_.size())};
    for (std::uint32_t at = 0; at < count_; ++at) {
      ranks_[at] = rank_at(at, rules);
      poll(at + 1);
    }
    if (count_ <= kFewSymbols) {
      merge_few(rules);
    } else {
      merge_many(rules);
    }
    for (std::uint32_t at = 0; at < count_; at = symbols_[at].next)
      visit(symbols_[at].id, bytes_between(at, symbols_[at].next));
    if (count_ > kKeptSymbols) {
      symbols_ = {};
      ranks_ = {};
      heap_ = {};
      round_ = {};
    }
  }

 private:
  struct Symbol {
    std::uint32_t id;
    std::uint32_t previous;
    std::uint32_t next;
    std::uint32_t offset;
  };

  static constexpr std::uint32_t kFewSymbols = 64;
  /// The memory of a longer piece is given back.
  static constexpr std::uint32_t kKeptSymbols = 1 << 16;
  /// A join takes one entry from the heap and adds two at most.
  static constexpr std::uint64_t kBytesPerSymbol =
      sizeof(Symbol) + sizeof(std::uint32_t) + 2 * sizeof(std::uint64_t);

  void poll(std::uint32_t steps) const {
    if (steps % 4096 == 0) throw_if_stopped(options_.stop);
  }

  std::string_view bytes_between(std::uint32_t first, std::uint32_t end) const {
    return {piece_.data() + symbols_[first].offset, symbols_[end].offset - symbols_[first].offset};
  }

  template <class Rules>
  std::uint32_t rank_at(std::uint32_t at, const Rules& rules) const {
    const std::uint32_t next = symbols_[at].next;
    if (next == count_) return kNoRank;
    return rules.rank_of(symbols_[at].id, symbols_[next].id, bytes_between(at, symbols_[next].next));
  }

  /// Joins a symbol and the next. `changed` hears of each place that has a new pair.
  template <class Rules, class Changed>
  void join(std::uint32_t at, const Rules& rules, Changed changed) {
    Symbol& symbol = symbols_[at];
    ranks_[symbol.next] = kNoRank;
    symbol.next = symbols_[symbol.next].next;
    symbol.id = rules.result_of(ranks_[at], bytes_between(at, symbol.next));
    symbols_[symbol.next].previous = at;
    ranks_[at] = rank_at(at, rules);
    changed(at);
    if (at == 0) return;
    ranks_[symbol.previous] = rank_at(symbol.previous, rules);
    changed(symbol.previous);
  }

  template <class Rules>
  void merge_few(const Rules& rules) {
    for (;;) {
      std::uint32_t best = kNoRank * kFewSymbols;
      for (std::uint32_t at = 0; at < count_; ++at) best = std::min(best, ranks_[at] * kFewSymbols + at);
      if (best / kFewSymbols == kNoRank) return;
      join(best % kFewSymbols, rules, [](std::uint32_t) {});
      if constexpr (requires { Rules::kJoinsInRounds; }) {
        for (std::uint32_t at = best % kFewSymbols + 1; at < count_; ++at) {
          if (ranks_[at] == best / kFewSymbols) join(at, rules, [](std::uint32_t) {});
        }
      }
    }
  }

  template <class Rules>
  void merge_many(const Rules& rules) {
    heap_.clear();
    heap_.reserve(2 * std::size_t{count_});
    const auto push = [&](std::uint32_t at) {
      if (ranks_[at] == kNoRank) return;
      heap_.push_back(std::uint64_t{ranks_[at]} << 32 | at);
      std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
    };
    for (std::uint32_t at = 0; at < count_; ++at) {
      push(at);
      poll(at);
    }
    for (std::uint32_t steps = 0; !heap_.empty();) {
      round_.clear();
      round_.push_back(pop_lowest());
      if constexpr (requires { Rules::kJoinsInRounds; }) {
        while (!heap_.empty() && heap_[0] >> 32 == round_[0] >> 32) {
          round_.push_back(pop_lowest());
          poll(++steps);
        }
      }
      for (const std::uint64_t entry : round_) {
        const auto at = static_cast<std::uint32_t>(entry);
        if (ranks_[at] == entry >> 32) join(at, rules, push);
        poll(++steps);
      }
    }
  }

  std::uint64_t pop_lowest() {
    std::pop_heap(heap_.begin(), heap_.end(), std::greater<>());
    const std::uint64_t lowest = heap_.back();
    heap_.resize(heap_.size() - 1);
    return lowest;
  }

  EncoderOptions options_;
  std::string_view piece_;
  std::uint32_t count_ = 0;
  /// One more than the count: the last marks the piece's end.
  Buffer<Symbol> symbols_;
  Buffer<std::uint32_t> ranks_;
  /// A rank, then a place.
  Buffer<std::uint64_t> heap_;
  /// The entries that are joined next.
  Buffer<std::uint64_t> round_;
};

}  // namespace lmprep
