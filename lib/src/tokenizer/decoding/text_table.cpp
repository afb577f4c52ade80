#include "tokenizer/decoding/text_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

/// A text begins at a cell, and takes as many as it needs.
constexpr std::size_t kTextCellBytes = 16;
constexpr std::size_t kTokenPlaces = 4;

// An entry holds, from its lowest bit on, a text's size, its flags and its first cell.
constexpr unsigned kTextFlagsShift = 8;
constexpr unsigned kTextCellShift = 12;
constexpr std::uint32_t kLongestListedText = (1U << kTextFlagsShift) - 1;
constexpr std::uint32_t kAllTextFlags = (1U << (kTextCellShift - kTextFlagsShift)) - 1;
constexpr std::size_t kMostTextCells = std::size_t{1} << (32 - kTextCellShift);

}  // namespace

// A dictionary with more words than there are cells has its common ones first.
TextTable::TextTable(std::uint64_t symbols, Spell spell)
    : spell_(std::move(spell)),
      listed_ids_(std::min<std::uint64_t>(symbols, kMostTextCells)),
      entries_(kTokenPlaces * listed_ids_ * sizeof(std::uint32_t)),
      most_cells_(std::min(kTokenPlaces * listed_ids_ + 256, kMostTextCells)),
      cells_(most_cells_ * kTextCellBytes) {}

unsigned TextTable::append(std::span<const std::uint32_t> ids, std::string& out) const {
  unsigned flags = 0;
  for (bool is_first = true; is_first && !ids.empty(); ids = ids.subspan(1)) {
    const unsigned own = append_at({.is_first = true, .is_last = ids.size() == 1}, ids.first(1), out);
    is_first = (own & TokenText::kKeepsStart) != 0;
    flags |= own;
  }
  if (ids.empty()) return flags;
  flags |= append_at({}, ids.first(ids.size() - 1), out);
  return flags | append_at({.is_last = true}, ids.last(1), out);
}

unsigned TextTable::inner_flags(std::uint32_t id) const {
  const std::uint32_t entry = id < listed_ids_ ? std::atomic_ref(entries_.as<std::uint32_t>()[id]).load() : 0;
  if (entry != 0) return entry >> kTextFlagsShift & kAllTextFlags;
  std::string unused;
  return append_at({}, {&id, 1}, unused);
}

// The texts are gathered on the stack, where a copy may run past a text's end without a check.
unsigned TextTable::append_at(TokenPlace place, std::span<const std::uint32_t> ids, std::string& out) const {
  constexpr std::size_t kBlockBytes = 4 * kKiB;
  std::array<char, kBlockBytes + kLongestListedText + kTextCellBytes> block;  // NOLINT: written before read
  std::size_t filled = 0;
  const auto flush = [&] { out.append(block.data(), std::exchange(filled, 0)); };

  const std::size_t listed = listed_ids_;
  const std::size_t place_number = (place.is_first ? 1U : 0U) + (place.is_last ? 2U : 0U);
  std::uint32_t* const entries = entries_.as<std::uint32_t>() + place_number * listed;
  const char* const cells = cells_.as<char>();
  std::uint32_t all_entries = 0;
  for (const std::uint32_t id : ids) {
    const std::uint32_t entry =
        id < listed ? std::atomic_ref(entries[id]).load(std::memory_order_acquire) : 0;
    if (entry == 0) [[unlikely]] {
      const TokenText text = spell_(id, place);
      if (id < listed) remember(text, entries[id]);
      all_entries |= text.flags << kTextFlagsShift;
      flush();
      out += text.bytes;
      continue;
    }

    const char* const text = cells + (entry >> kTextCellShift) * kTextCellBytes;
    const std::size_t size = entry & kLongestListedText;
    std::memcpy(block.data() + filled, text, kTextCellBytes);
    for (std::size_t done = kTextCellBytes; done < size; done += kTextCellBytes)
      [[unlikely]] std::memcpy(block.data() + filled + done, text + done, kTextCellBytes);
    filled += size;
    all_entries |= entry;
    if (filled >= kBlockBytes) flush();
  }
  flush();
  return all_entries >> kTextFlagsShift & kAllTextFlags;
}

void TextTable::remember(const TokenText& text, std::uint32_t& entry) const {
  if (text.bytes.size() > kLongestListedText) return;
  const auto size = static_cast<std::uint32_t>(text.bytes.size());
  const std::uint32_t needed = std::max(divide_up(size, kTextCellBytes), 1U);
  const std::atomic_ref used(used_cells_);
  std::uint32_t cell = used.load();
  do {
    if (cell + needed > most_cells_) return;
  } while (!used.compare_exchange_weak(cell, cell + needed));
  text.bytes.copy(cells_.as<char>() + cell * kTextCellBytes, size);
  std::atomic_ref(entry).store(cell << kTextCellShift | text.flags << kTextFlagsShift | size,
                               std::memory_order_release);
}

}  // namespace lmprep
