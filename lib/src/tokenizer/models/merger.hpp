#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/stop.hpp"
#include "tokenizer/models/pair_table.hpp"
#include "tokenizer/models/piece_model.hpp"

namespace lmprep {

/// Above every rank.
inline constexpr std::uint32_t kNoRank = kMostTokens;

/// Byte-pair encoding itself: it joins the two neighbours of the lowest rank, the leftmost of equals,
/// until no two can be joined. One per worker.
///
/// A piece's symbols are a linked list in an array, between two that join with nothing, so that the ends need
/// no branch. A joined symbol keeps the place of its left part, so the order of places is that of the text.
/// Among few symbols the lowest rank is found by looking at all. Among many it comes from a heap, whose
/// entries are never removed: one that disagrees with its symbol is out of date.
///
/// Each join needs the look-ups of the join before, and those mostly wait for memory. So the Merger takes
/// many pieces at once, and they join in turns: while one's look-ups are fetched, the others go on.
///
/// `Rules` says what joins: its `merges()` number the merge of two ids, and `rank_of(merge)` and
/// `result_of(merge)` tell the rest. The rank of kNoToken is kNoRank. If it has `kJoinsInRounds`, all
/// occurrences of a pair are joined before any pair that those joins make. That matters only where a merge is
/// listed before the merge of one of its parts.
class Merger {
 public:
  explicit Merger(EncoderOptions options) : options_(std::move(options)) {}

  /// Forgets all pieces.
  void clear() {
    pieces_.clear();
    symbols_.clear();
  }

  /// Adds a piece of at most `most_symbols`, and throws if they would take too much memory. `spell(add)`
  /// calls `add(id, offset)` with each symbol and the byte at which it starts.
  template <class Spell>
  void add(std::string_view text, std::size_t most_symbols, Spell spell) {
    if (most_symbols >= kFewSymbols)
      require_piece_fits(text.size(), most_symbols * kBytesPerSymbol, options_);
    const std::size_t first = symbols_.size();
    Symbol* const symbols = symbols_.extend(most_symbols + 2).data();
    symbols[0] = {.next = 1};
    std::uint32_t end = 1;
    spell([&](std::uint32_t id, std::size_t offset) {
      symbols[end] = {id, end - 1, end + 1, static_cast<std::uint32_t>(offset)};
      poll(++end);
    });
    symbols[end] = {.offset = static_cast<std::uint32_t>(text.size())};
    pieces_.push_back({text.data(), first, end});
  }

  /// Merges, and calls `visit(piece, id, bytes)` with each symbol that is left. Pieces are numbered from 0.
  template <class Rules, class Visit>
  void finish(const Rules& rules, Visit visit) {
    merge_few<0, kFewSymbols / 4>(rules);
    merge_few<kFewSymbols / 4, kFewSymbols>(rules);
    for (std::size_t number = 0; number < pieces_.size(); ++number) {
      const Piece piece = pieces_[number];
      Symbol* const symbols = &symbols_[piece.first];
      if (piece.end > kFewSymbols) merge_many(symbols, piece.end, rules);
      for (std::uint32_t at = 1; at < piece.end; at = symbols[at].next) {
        const std::uint32_t size = symbols[symbols[at].next].offset - symbols[at].offset;
        visit(number, symbols[at].id, std::string_view(piece.text + symbols[at].offset, size));
      }
    }
    if (symbols_.size() > kKeptSymbols) {
      symbols_ = {};
      heap_ = {};
      round_ = {};
    }
  }

 private:
  struct Symbol {
    std::uint32_t id = kNoToken;
    std::uint32_t previous = 0;
    std::uint32_t next = 0;
    std::uint32_t offset = 0;
    /// With the next symbol. kNoToken too once the symbol is gone.
    std::uint32_t merge = kNoToken;
  };
  struct Piece {
    const char* text;
    /// In `symbols_`. Places count from here.
    std::size_t first;
    /// The place after the last symbol.
    std::uint32_t end;
  };
  /// A piece of few symbols, between its turns.
  struct Turn {
    Symbol* symbols;
    std::uint32_t* keys;
    /// The last join. This symbol and the one before are yet to be looked up.
    std::uint32_t joined;
    std::uint32_t rank;
  };

  static constexpr std::uint32_t kFewSymbols = 64;
  /// The memory of a longer piece is given back.
  static constexpr std::uint32_t kKeptSymbols = 1 << 16;
  /// A join takes one entry from the heap and adds two at most.
  static constexpr std::uint64_t kBytesPerSymbol = sizeof(Symbol) + 2 * sizeof(std::uint64_t);

  /// A key is a rank above a place, so the least is the next join. With this bit, keys are also ordinary
  /// floats of the same order, whose minimum every processor can take four at a time.
  static constexpr std::uint32_t kKeyBit = 1U << 30;
  static constexpr std::uint32_t kNoKey = kKeyBit + kNoRank * kFewSymbols;
  static std::uint32_t key_of(std::uint32_t rank, std::uint32_t at) {
    return kKeyBit + rank * kFewSymbols + at;
  }
  static std::uint32_t rank_in(std::uint32_t key) { return (key - kKeyBit) / kFewSymbols; }

  template <std::uint32_t kCount>
  static std::uint32_t least_of(const std::uint32_t* keys) {
    using Four [[gnu::vector_size(16)]] = float;
    Four least = load<Four>(keys);
    for (std::uint32_t at = 4; at < kCount; at += 4) {
      const Four next = load<Four>(keys + at);
      least = least < next ? least : next;
    }
    const auto four = std::bit_cast<std::array<std::uint32_t, 4>>(least);
    return std::min(std::min(four[0], four[1]), std::min(four[2], four[3]));
  }

  void poll(std::uint32_t steps) const {
    if (steps % 4096 == 0) throw_if_stopped(options_.stop);
  }

  /// Finds the merge of a symbol and the next, and returns its rank.
  template <class Rules>
  [[gnu::always_inline]] static std::uint32_t look_up(Symbol* symbols, std::uint32_t at, const Rules& rules) {
    const std::uint32_t merge = rules.merges().find(symbols[at].id, symbols[symbols[at].next].id);
    symbols[at].merge = merge;
    return rules.rank_of(merge);
  }

  /// Joins a symbol and the next. It and the one before must then be looked up again.
  template <class Rules>
  static void join(Symbol* symbols, std::uint32_t at, const Rules& rules) {
    Symbol& symbol = symbols[at];
    symbol.id = rules.result_of(symbol.merge);
    symbols[symbol.next].merge = kNoToken;
    symbol.next = symbols[symbol.next].next;
    symbols[symbol.next].previous = at;
  }

  /// Merges the pieces that take more than kFewest places, and at most kPlaces.
  template <std::uint32_t kFewest, std::uint32_t kPlaces, class Rules>
  void merge_few(const Rules& rules) {
    turns_.resize(pieces_.size());
    keys_.resize(pieces_.size() * kPlaces);
    Turn* const turns = turns_.data();
    std::size_t count = 0;
    for (const Piece piece : pieces_) {
      if (piece.end <= kFewest || piece.end > kPlaces) continue;
      const Turn turn{&symbols_[piece.first], &keys_[count * kPlaces], 1, kNoRank};
      std::fill_n(turn.keys, kPlaces, kNoKey);
      for (std::uint32_t at = 2; at + 1 < piece.end; ++at)
        turn.keys[at] = key_of(look_up(turn.symbols, at, rules), at);
      turns[count++] = turn;
    }
    while (count != 0) {
      std::size_t kept = 0;
      for (std::size_t i = 0; i < count; ++i) {
        Turn turn = turns[i];
        if (take_turn<kPlaces>(turn, rules)) turns[kept++] = turn;
      }
      count = kept;
    }
  }

  /// Returns false if nothing is left to join.
  template <std::uint32_t kPlaces, class Rules>
  [[gnu::always_inline]] static bool take_turn(Turn& turn, const Rules& rules) {
    Symbol* const symbols = turn.symbols;
    std::uint32_t* const keys = turn.keys;
    std::uint32_t least = least_of<kPlaces>(keys);
#pragma GCC unroll 2
    for (const std::uint32_t at : {symbols[turn.joined].previous, turn.joined}) {
      const std::uint32_t key = key_of(look_up(symbols, at, rules), at);
      keys[at] = key;
      least = std::min(least, key);
    }
    if (least >= kNoKey) return false;
    if constexpr (requires { Rules::kJoinsInRounds; }) {
      const std::uint32_t* const again = std::ranges::find(keys, keys + kPlaces, turn.rank, rank_in);
      if (turn.rank != kNoRank && again != keys + kPlaces) least = *again;
      turn.rank = rank_in(least);
    }
    const std::uint32_t at = least % kFewSymbols;
    const std::uint32_t before = symbols[at].previous;
    keys[before] = keys[at] = keys[symbols[at].next] = kNoKey;
    join(symbols, at, rules);
    rules.merges().prefetch(symbols[before].id, symbols[at].id);
    rules.merges().prefetch(symbols[at].id, symbols[symbols[at].next].id);
    turn.joined = at;
    return true;
  }

  template <class Rules>
  void merge_many(Symbol* symbols, std::uint32_t end, const Rules& rules) {
    heap_.clear();
    heap_.reserve(2 * std::size_t{end});
    const auto push = [&](std::uint32_t at) {
      const std::uint64_t rank = look_up(symbols, at, rules);
      if (rank == kNoRank) return;
      heap_.push_back(rank << 32 | at);
      std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
    };
    for (std::uint32_t at = 1; at < end; ++at) {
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
        poll(++steps);
        const auto at = static_cast<std::uint32_t>(entry);
        if (rules.rank_of(symbols[at].merge) != entry >> 32) continue;
        join(symbols, at, rules);
        push(at);
        push(symbols[at].previous);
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
  std::vector<Piece> pieces_;
  Buffer<Symbol> symbols_;
  Buffer<Turn> turns_;
  Buffer<std::uint32_t> keys_;
  /// A rank, then a place.
  Buffer<std::uint64_t> heap_;
  /// The entries that are joined next.
  Buffer<std::uint64_t> round_;
};

/// The encoder of every BPE. Its `Model` has `rules()`, `spell(piece, add)` for Merger::add(), and
/// `write(id, bytes, out)`, which writes the ids of a merged symbol and returns their end.
template <class Model>
class BpeEncoder : public PieceEncoder {
 public:
  BpeEncoder(const Model& model, const EncoderOptions& options) : model_(model), merger_(options) {}

  std::uint32_t* encode(std::string_view piece, std::uint32_t* out) override {
    MissedPiece alone{piece, out};
    encode_ahead({&alone, 1});
    return alone.ids_end;
  }

  void encode_ahead(std::span<MissedPiece> pieces) override {
    merger_.clear();
    for (MissedPiece& piece : pieces) {
      merger_.add(piece.text, piece.text.size(), [&](auto add) { model_.spell(piece.text, add); });
      piece.ids_end = piece.ids;
    }
    merger_.finish(model_.rules(), [&](std::size_t piece, std::uint32_t id, std::string_view bytes) {
      pieces[piece].ids_end = model_.write(id, bytes, pieces[piece].ids_end);
    });
  }

 private:
  const Model& model_;
  Merger merger_;
};

}  // namespace lmprep
