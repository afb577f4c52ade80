// Byte-pair encoding itself: from one piece's bytes to its ids.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "tokenizer/bpe_model.hpp"

namespace lmprep {

/// A model's merges, arranged for look-up. Thread-safe.
class MergeTable {
 public:
  /// Above every rank, and no id.
  static constexpr std::uint32_t kNone = kMostTokens;

  explicit MergeTable(const BpeModel& model);

  std::uint32_t id_of_byte(char byte) const { return byte_ids_[static_cast<unsigned char>(byte)]; }
  std::uint32_t rank_of(std::uint32_t left, std::uint32_t right) const;
  /// The same for the two bytes at `pair`, both of which have ids.
  std::uint32_t rank_of_bytes(const char* pair) const { return byte_ranks_[load<std::uint16_t>(pair)]; }
  /// If false, no token reaches across the middle of these two bytes, so a piece may be cut there.
  bool may_join(const char* pair) const { return joins_[load<std::uint16_t>(pair)]; }

 private:
  std::size_t slot_of(std::uint64_t pair) const;
  void find_joins(const BpeModel& model);

  std::array<std::uint32_t, 256> byte_ids_{};
  /// An open hash table. An entry is a pair of ids, then its rank.
  std::vector<std::uint64_t> slots_;
  int hash_shift_;
  std::vector<std::uint32_t> byte_ranks_;
  std::bitset<1 << 16> joins_;
};

/// One per worker.
class Merger {
 public:
  Merger(const BpeModel& model, const MergeTable& table) : model_(model), table_(table) {}

  /// Merges the pair of the lowest rank, the leftmost of equals, until none is left. Writes at most one
  /// id a byte, and returns their end.
  std::uint32_t* merge(std::string_view piece, std::uint32_t* out);

 private:
  struct Symbol {
    std::uint32_t id;
    std::uint32_t previous;
    std::uint32_t next;
  };

  std::uint32_t start_symbols(std::string_view piece);
  /// Joins a symbol and the next. `rerank(position, rank)` hears of each pair that changes.
  template <class Rerank>
  void join(std::uint32_t position, std::uint32_t rank, std::uint32_t count, Rerank rerank);
  void merge_few(std::uint32_t count);
  void merge_many(std::uint32_t count);

  const BpeModel& model_;
  const MergeTable& table_;
  /// A list in an array. A merged symbol keeps the position of its left part.
  Buffer<Symbol> symbols_;
  /// Of each symbol with the next.
  Buffer<std::uint32_t> ranks_;
};

}  // namespace lmprep
