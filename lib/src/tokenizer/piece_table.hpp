#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "base/pages.hpp"
#include "base/prefetch.hpp"

namespace lmprep {

/// Pieces with their ids, for all workers at once and without a lock.
///
/// It is an open hash table whose slots are written once: a writer claims an empty slot, fills it, and
/// publishes the high half of the key last. A reader that sees its key thus sees all of the slot, for good.
/// Readers write nothing, so every core can keep the frequent pieces in its own cache. These also come
/// first, and so get the slot that their hash names, which is the only one that the hot loop tries.
/// Nothing is evicted. A full table refuses new pieces, and is replaced when it has refused many.
class PieceTable {
 public:
  static constexpr std::size_t kKeyBytes = 16;
  /// What Value::copy_to() writes at most.
  static constexpr std::size_t kCopiedIds = 8;

  /// How a slot holds its ids. Seven narrow ones are enough for half of the pieces that three are not.
  enum class Width { narrow, wide };
  static Width width_for(std::uint32_t tokens) { return tokens <= 1U << 16 ? Width::narrow : Width::wide; }

  struct Key {
    std::uint64_t low;
    std::uint64_t high;

    // Multiply and shift is a weak hash, but a collision here costs only time.
    std::uint64_t hash() const { return low * 0x9E3779B97F4A7C15 + high * 0xC2B2AE3D27D4EB4F; }
    /// Whether it has only a hash of its text.
    bool is_hashed() const { return (high ^ kNeverZero) >> 57 == kHashedTag >> 57; }
  };
  /// If the ids do not fit, or the key lacks the bytes, `ids` begins with their place in the overflow.
  struct Value {
    static constexpr std::uint16_t kInOverflow = 1U << 15;

    std::array<char, 14> ids;
    std::uint16_t count;  ///< Perhaps plus kInOverflow.

    bool is_inline() const { return count < kInOverflow; }
    /// Of an inline one. The surplus is for the next ids to overwrite.
    [[gnu::always_inline]] void copy_to(std::uint32_t* out, Width width) const {
      using Narrow [[gnu::vector_size(2 * kCopiedIds)]] = std::uint16_t;
      using Wide [[gnu::vector_size(4 * kCopiedIds)]] = std::uint32_t;
      if (width == Width::wide) return void(std::memcpy(out, this, sizeof *this));
      const Wide widened = __builtin_convertvector(load<Narrow>(this), Wide);
      std::memcpy(out, &widened, sizeof widened);
    }
  };
  struct Slot {
    std::atomic<std::uint64_t> high;
    std::uint64_t low;
    Value value;

    bool holds(Key key) const { return high.load(std::memory_order_acquire) == key.high && low == key.low; }
  };
  /// Small enough for the hot loop to keep in registers.
  struct Slots {
    char* first;
    std::size_t offset_mask;

    Slot* home_of(Key key) const {
      return reinterpret_cast<Slot*>(first + (key.hash() >> (64 - kMostBits) & offset_mask));
    }
  };

  /// The piece's bytes, padded with 0xFF, which is in no text. A longer piece has the key of a mark, which
  /// is in no slot. Reads 16 bytes.
  static Key key_of_piece(const char* piece, std::size_t size) {
    size = std::min(size, kKeyBytes + 1);
    return {load<std::uint64_t>(piece) | kPadding[0][size],
            (load<std::uint64_t>(piece + 8) | kPadding[1][size]) ^ kNeverZero};
  }
  /// A hash, for a piece of more than kKeyBytes.
  static Key key_of_long_piece(std::string_view piece);
  /// As a whole piece, the same bytes might have other ids. From kKeyBytes on, the key is a hash.
  static Key key_of_fragment(std::string_view fragment);

  /// Takes about this much memory at most.
  PieceTable(std::size_t bytes, Width width);

  Width width() const { return width_; }
  Slots slots() const { return slots_; }
  /// Begins to fetch the slots in which the key may lie.
  void prefetch(Key key) const {
    const char* const home = reinterpret_cast<const char*>(slots_.home_of(key));
    prefetch_line(home);
    prefetch_line(home + 2 * sizeof(Slot));
  }
  /// Null if no slot has the key. Begins to fetch what recall() will read.
  const Slot* find(Key key) const;
  /// Writes the ids and up to 16 more, and returns their end; or null for another text with the same hash.
  std::uint32_t* recall(const Slot& slot, Key key, std::string_view text, std::uint32_t* out) const;
  /// Returns false if there was no room.
  bool remember(Key key, std::string_view text, std::span<const std::uint32_t> ids);

  void count_refusals(std::uint64_t count) { refusals_.fetch_add(count, std::memory_order_relaxed); }
  /// The text has moved on from the pieces that filled the table.
  bool is_stale() const {
    return refusals_.load(std::memory_order_relaxed) > slot_memory_.size() / sizeof(Slot);
  }

 private:
  static constexpr unsigned kMostBits = 26;
  /// No key ends in this byte, so that a high half of 0 can mean an empty slot, and 1 a claimed one.
  static constexpr std::uint64_t kNeverZero = std::uint64_t{0xFB} << 56;
  /// A key's last byte tells these from short pieces, since UTF-8 has no such bytes. The last two are hashed.
  static constexpr std::uint64_t kFragmentTag = std::uint64_t{0xFA} << 56;
  static constexpr std::uint64_t kHashedTag = std::uint64_t{0xFC} << 56;
  static constexpr std::uint64_t kLongPieceTag = std::uint64_t{0xFD} << 56;

  /// For each half of a key, by the piece's size.
  static constexpr auto kPadding = [] {
    std::array<std::array<std::uint64_t, kKeyBytes + 2>, 2> halves{};
    for (std::size_t size = 0; size <= kKeyBytes + 1; ++size) {
      for (std::size_t byte = size % (kKeyBytes + 1); byte < kKeyBytes; ++byte)
        halves[byte / 8][size] |= std::uint64_t{0xFF} << (byte % 8 * 8);
    }
    return halves;
  }();

  Slot& slot_after(const Slot* home, std::size_t steps) const;
  /// Returns false if they do not fit.
  bool put_inline(std::span<const std::uint32_t> ids, Value& value) const;

  Width width_;
  Pages slot_memory_;
  Slots slots_;
  Pages overflow_;
  alignas(64) std::atomic<std::uint64_t> overflow_used_ = 0;
  std::atomic<std::uint64_t> refusals_ = 0;
};

/// The table that a tokenizer's encoders use now. Thread-safe.
class SharedPieceTable {
 public:
  SharedPieceTable(std::size_t bytes, PieceTable::Width width) : bytes_(bytes), width_(width) {}

  /// Replaces a stale table first. That is freed when its last user lets go.
  std::shared_ptr<PieceTable> current();

 private:
  std::size_t bytes_;
  PieceTable::Width width_;
  std::shared_ptr<PieceTable> table_;
};

}  // namespace lmprep
