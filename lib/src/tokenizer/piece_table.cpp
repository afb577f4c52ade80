#include "tokenizer/piece_table.hpp"

#include <algorithm>
#include <bit>

#include "base/fork_safe_lock.hpp"
#include "base/hash.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kEmptyPieceSlot = 0;
constexpr std::uint64_t kClaimedPieceSlot = 1;
/// A piece lies within so many slots of its home.
constexpr std::size_t kPieceProbes = 4;

/// A key's last byte tells these from pieces, since UTF-8 has no such bytes.
constexpr std::uint64_t kFragmentTag = std::uint64_t{0xFD} << 56;
constexpr std::uint64_t kHashedTag = std::uint64_t{0xFC} << 56;

}  // namespace

PieceTable::Key PieceTable::key_of_fragment(std::string_view fragment) {
  if (fragment.size() >= kKeyBytes) return {hash_word(fragment), (fragment.size() | kHashedTag) ^ kNeverZero};
  const Key key = key_of_piece(fragment.data(), fragment.size());
  return {key.low, (key.high << 8 >> 8) | (kFragmentTag ^ kNeverZero)};
}

// The overflow is as large as the slots, but most texts leave most of it untouched.
PieceTable::PieceTable(std::size_t bytes)
    : slot_memory_(std::bit_floor(std::clamp(bytes / 2, 2 * sizeof(Slot), std::size_t{1} << kMostBits))),
      slots_{slot_memory_.as<char>(), slot_memory_.size() - sizeof(Slot)},
      overflow_(slot_memory_.size()) {}

PieceTable::Slot& PieceTable::slot_after(const Slot* home, std::size_t steps) const {
  const auto offset = static_cast<std::size_t>(reinterpret_cast<const char*>(home) - slots_.first);
  return *reinterpret_cast<Slot*>(slots_.first + ((offset + steps * sizeof(Slot)) & slots_.offset_mask));
}

std::uint32_t* PieceTable::recall(Key key, std::string_view hashed, std::uint32_t* out) const {
  const Slot* home = slots_.home_of(key);
  for (std::size_t step = 0; step < kPieceProbes; ++step) {
    const Slot& slot = slot_after(home, step);
    if (slot.high.load(std::memory_order_relaxed) == kEmptyPieceSlot) return nullptr;
    if (!slot.holds(key)) continue;
    const Value& value = slot.value;
    if (hashed.empty() && value.count <= kInlineIds) {
      std::memcpy(out, &value, sizeof value);
      return out + value.count;
    }
    const std::uint32_t* ids = overflow_.as<std::uint32_t>() + value.ids[0];
    if (hashed != std::string_view(reinterpret_cast<const char*>(ids + value.count), hashed.size()))
      return nullptr;
    return std::copy_n(ids, value.count, out);
  }
  return nullptr;
}

bool PieceTable::remember(Key key, std::string_view hashed, std::span<const std::uint32_t> ids) {
  const Slot* home = slots_.home_of(key);
  for (std::size_t step = 0; step < kPieceProbes; ++step) {
    Slot& slot = slot_after(home, step);
    if (slot.holds(key)) return true;  // another worker was quicker
    if (slot.high.load(std::memory_order_relaxed) != kEmptyPieceSlot) continue;

    Value value{{}, static_cast<std::uint32_t>(ids.size())};
    if (hashed.empty() && ids.size() <= kInlineIds) {
      std::ranges::copy(ids, value.ids.begin());
    } else {
      const std::size_t words = ids.size() + divide_up(hashed.size(), sizeof(std::uint32_t));
      const std::uint64_t place = overflow_used_.fetch_add(words, std::memory_order_relaxed);
      if ((place + words) * sizeof(std::uint32_t) > overflow_.size()) return false;
      std::uint32_t* after_ids = std::ranges::copy(ids, overflow_.as<std::uint32_t>() + place).out;
      std::ranges::copy(hashed, reinterpret_cast<char*>(after_ids));
      value.ids[0] = static_cast<std::uint32_t>(place);
    }
    std::uint64_t expected = kEmptyPieceSlot;
    if (!slot.high.compare_exchange_strong(expected, kClaimedPieceSlot, std::memory_order_relaxed)) continue;
    slot.low = key.low;
    slot.value = value;
    slot.high.store(key.high, std::memory_order_release);
    return true;
  }
  return false;
}

std::shared_ptr<PieceTable> SharedPieceTable::current() {
  const auto lock = fork_safe_lock();
  if (!table_ || table_->is_stale()) table_ = std::make_shared<PieceTable>(bytes_);
  return table_;
}

}  // namespace lmprep
