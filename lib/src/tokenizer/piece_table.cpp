#include "tokenizer/piece_table.hpp"

#include <algorithm>
#include <bit>

#include "base/fork_safe_lock.hpp"
#include "base/hash.hpp"
#include "base/prefetch.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kEmptyPieceSlot = 0;
constexpr std::uint64_t kClaimedPieceSlot = 1;
/// A piece lies within so many slots of its home.
constexpr std::size_t kPieceProbes = 4;

}  // namespace

PieceTable::Key PieceTable::key_of_long_piece(std::string_view piece) {
  return {hash_word(piece), (piece.size() | kLongPieceTag) ^ kNeverZero};
}

PieceTable::Key PieceTable::key_of_fragment(std::string_view fragment) {
  if (fragment.size() >= kKeyBytes) return {hash_word(fragment), (fragment.size() | kHashedTag) ^ kNeverZero};
  const Key key = key_of_piece(fragment.data(), fragment.size());
  return {key.low, (key.high << 8 >> 8) | (kFragmentTag ^ kNeverZero)};
}

// The overflow is as large as the slots, but most texts leave most of it untouched.
PieceTable::PieceTable(std::size_t bytes, Width width)
    : width_(width),
      slot_memory_(std::bit_floor(std::clamp(bytes / 2, 2 * sizeof(Slot), std::size_t{1} << kMostBits))),
      slots_{slot_memory_.as<char>(), slot_memory_.size() - sizeof(Slot)},
      overflow_(slot_memory_.size()) {}

PieceTable::Slot& PieceTable::slot_after(const Slot* home, std::size_t steps) const {
  const auto offset = static_cast<std::size_t>(reinterpret_cast<const char*>(home) - slots_.first);
  return *reinterpret_cast<Slot*>(slots_.first + ((offset + steps * sizeof(Slot)) & slots_.offset_mask));
}

const PieceTable::Slot* PieceTable::find(Key key) const {
  const Slot* home = slots_.home_of(key);
  for (std::size_t step = 0; step < kPieceProbes; ++step) {
    const Slot& slot = slot_after(home, step);
    if (slot.high.load(std::memory_order_relaxed) == kEmptyPieceSlot) return nullptr;
    if (!slot.holds(key)) continue;
    // For ids that lie in the slot this fetches nothing useful, but a branch would cost more.
    prefetch_line(overflow_.as<char>() + (load<std::uint32_t>(slot.value.ids.data()) * sizeof(std::uint32_t) &
                                          (overflow_.size() - 1)));
    return &slot;
  }
  return nullptr;
}

std::uint32_t* PieceTable::recall(const Slot& slot, Key key, std::string_view text,
                                  std::uint32_t* out) const {
  const Value& value = slot.value;
  if (value.is_inline()) {
    value.copy_to(out, width_);
    return out + value.count;
  }
  const std::uint32_t* ids = overflow_.as<std::uint32_t>() + load<std::uint32_t>(value.ids.data());
  const std::size_t count = value.count - Value::kInOverflow;
  if (key.is_hashed() && text != std::string_view(reinterpret_cast<const char*>(ids + count), text.size()))
    return nullptr;
  return std::copy_n(ids, count, out);  // no more, since another worker may be writing the next entry
}

bool PieceTable::put_inline(std::span<const std::uint32_t> ids, Value& value) const {
  const bool is_narrow = width_ == Width::narrow;
  if (ids.size() * (is_narrow ? 2 : 4) > value.ids.size()) return false;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (is_narrow && ids[i] > UINT16_MAX) return false;
    const auto narrow = static_cast<std::uint16_t>(ids[i]);
    if (is_narrow) {
      std::memcpy(&value.ids[2 * i], &narrow, 2);
    } else {
      std::memcpy(&value.ids[4 * i], &ids[i], 4);
    }
  }
  return true;
}

bool PieceTable::remember(Key key, std::string_view text, std::span<const std::uint32_t> ids) {
  const std::string_view hashed = key.is_hashed() ? text : "";
  const Slot* home = slots_.home_of(key);
  for (std::size_t step = 0; step < kPieceProbes; ++step) {
    Slot& slot = slot_after(home, step);
    if (slot.holds(key)) return true;  // another worker was quicker
    if (slot.high.load(std::memory_order_relaxed) != kEmptyPieceSlot) continue;

    Value value{{}, static_cast<std::uint16_t>(ids.size())};
    if (!hashed.empty() || !put_inline(ids, value)) {
      const std::size_t words = ids.size() + divide_up(hashed.size(), sizeof(std::uint32_t));
      const std::uint64_t place = overflow_used_.fetch_add(words, std::memory_order_relaxed);
      if ((place + words) * sizeof(std::uint32_t) > overflow_.size()) return false;
      std::uint32_t* after_ids = std::ranges::copy(ids, overflow_.as<std::uint32_t>() + place).out;
      std::ranges::copy(hashed, reinterpret_cast<char*>(after_ids));
      const auto short_place = static_cast<std::uint32_t>(place);
      std::memcpy(value.ids.data(), &short_place, sizeof short_place);
      value.count |= Value::kInOverflow;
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
  if (!table_ || table_->is_stale()) table_ = std::make_shared<PieceTable>(bytes_, width_);
  return table_;
}

}  // namespace lmprep
