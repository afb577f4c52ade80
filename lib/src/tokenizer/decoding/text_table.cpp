#include "tokenizer/decoding/text_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

// An entry's last two bytes are its text's size and its flags, of which the highest say where the text is.
constexpr std::size_t kLongestTextInEntry = 14;
constexpr std::size_t kLongestStoredText = 255;
constexpr unsigned kTextInEntry = 0x80;
constexpr unsigned kTextAtOffset = 0x40;  ///< The entry's first half is an offset into the long texts.
constexpr unsigned kTextNotStored = 0x20;
constexpr unsigned kOwnersFlags = 0x1F;

std::size_t text_size_in(std::uint64_t high) { return high >> 48 & 0xFF; }
unsigned text_flags_in(std::uint64_t high) { return static_cast<unsigned>(high >> 56); }

std::size_t number_of_place(TokenPlace place) {
  return (place.is_first ? 1U : 0U) + (place.is_last ? 2U : 0U);
}

}  // namespace

/// The high half is written last and read first. It is 0 until the text has been asked for.
struct TextTable::Entry {
  std::uint64_t low;
  std::uint64_t high;

  std::uint64_t load_high() { return std::atomic_ref(high).load(std::memory_order_acquire); }
  std::uint64_t load_low() { return std::atomic_ref(low).load(std::memory_order_acquire); }
};

TextTable::TextTable(const TextTableShape& shape, Spell spell)
    : shape_(shape),
      spell_(std::move(spell)),
      entries_((number_of_place(shape.special_ends) + 1) * shape.ids * sizeof(Entry)),
      long_texts_(shape.ids * sizeof(Entry) + 4 * kKiB) {}

unsigned TextTable::append(std::span<const std::uint32_t> ids, std::string& out) const {
  const bool last_is_special = shape_.special_ends.is_last;
  unsigned flags = 0;
  for (bool is_first = shape_.special_ends.is_first; is_first && !ids.empty(); ids = ids.subspan(1)) {
    const TokenPlace place{.is_first = true, .is_last = last_is_special && ids.size() == 1};
    const unsigned own = append_at(place, ids.first(1), out);
    is_first = (own & TokenText::kKeepsStart) != 0;
    flags |= own;
  }
  if (ids.empty()) return flags;
  if (!last_is_special) return flags | append_at({}, ids, out);
  flags |= append_at({}, ids.first(ids.size() - 1), out);
  return flags | append_at({.is_last = true}, ids.last(1), out);
}

TextTable::Entry* TextTable::entries_at(TokenPlace place) const {
  return entries_.as<Entry>() + number_of_place(place) * shape_.ids;
}

// The texts are gathered on the stack, where a copy may run past a text's end without a check.
unsigned TextTable::append_at(TokenPlace place, std::span<const std::uint32_t> ids, std::string& out) const {
  constexpr std::size_t kIdsInBlock = 256;
  std::array<char, kIdsInBlock * sizeof(Entry)> block;  // NOLINT: written before read
  Entry* const entries = entries_at(place);
  const std::size_t listed = shape_.ids;
  unsigned flags = 0;
  while (!ids.empty()) {
    const std::size_t most = std::min(ids.size(), kIdsInBlock);
    std::size_t copied = 0;
    std::size_t filled = 0;
    for (; copied < most && ids[copied] < listed; ++copied) {
      Entry& entry = entries[ids[copied]];
      const std::uint64_t high = entry.load_high();
      if ((text_flags_in(high) & kTextInEntry) == 0) break;
      const std::uint64_t low = entry.load_low();
      std::memcpy(block.data() + filled, &low, sizeof low);
      std::memcpy(block.data() + filled + sizeof low, &high, sizeof high);
      filled += text_size_in(high);
      flags |= text_flags_in(high);
    }
    out.append(block.data(), filled);
    if (copied < most) flags |= append_slowly(place, ids[copied++], out);
    ids = ids.subspan(copied);
  }
  return flags & kOwnersFlags;
}

unsigned TextTable::append_slowly(TokenPlace place, std::uint32_t id, std::string& out) const {
  if (id < shape_.ids) {
    Entry* const entries = entries_at(place);
    if (entries[id].load_high() == 0) {
      const std::uint32_t first = id - id % shape_.ids_at_once;
      const std::size_t end = std::min(std::size_t{first} + shape_.ids_at_once, shape_.ids);
      for (std::uint32_t other = first; other < end; ++other) remember(spell_(other, place), entries[other]);
    }
    const std::uint64_t high = entries[id].load_high();
    const std::array halves = {entries[id].load_low(), high};
    const unsigned flags = text_flags_in(high);
    if ((flags & kTextNotStored) == 0) {
      const bool is_long = (flags & kTextAtOffset) != 0;
      out.append(is_long ? long_texts_.as<char>() + halves[0] : bytes_of(halves).data(), text_size_in(high));
      return flags;
    }
  }
  const TokenText text = spell_(id, place);
  out += text.bytes;
  return text.flags;
}

void TextTable::remember(const TokenText& text, Entry& entry) const {
  const auto publish = [&](unsigned where, std::uint64_t text_in_high) {
    const std::uint64_t size_and_flags = (text.bytes.size() & 0xFF) | (text.flags | where) << 8;
    std::atomic_ref(entry.high).store(size_and_flags << 48 | text_in_high, std::memory_order_release);
  };
  const std::size_t size = text.bytes.size();
  if (size > kLongestStoredText) return publish(kTextNotStored, 0);
  std::array<std::uint64_t, 2> halves{};
  if (size <= kLongestTextInEntry) {
    std::memcpy(halves.data(), text.bytes.data(), size);
  } else {
    halves[0] = std::atomic_ref(long_text_bytes_).fetch_add(size, std::memory_order_relaxed);
    if (halves[0] + size > long_texts_.size()) return publish(kTextNotStored, 0);
    text.bytes.copy(long_texts_.as<char>() + halves[0], size);
  }
  std::atomic_ref(entry.low).store(halves[0], std::memory_order_release);
  publish(size <= kLongestTextInEntry ? kTextInEntry : kTextAtOffset, halves[1]);
}

}  // namespace lmprep
