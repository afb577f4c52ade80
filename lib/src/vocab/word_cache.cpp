#include "vocab/word_cache.hpp"

#include <bit>

#include "base/hash.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kLongWord = 16;
/// A cache has at most 2^23 bytes.
constexpr unsigned kMostBits = 23;
/// Keeps the 32-bit counts from overflowing, and lets words that have gone out of use lose their place.
constexpr std::size_t kWordsBetweenFlushes = std::size_t{1} << 26;

/// Masks by a word's length. All long words share the last, whose key is in no slot.
struct KeyShapes {
  std::array<std::uint64_t, kLongWord + 1> keep_low;
  std::array<std::uint64_t, kLongWord + 1> keep_high;
  std::array<std::uint64_t, kLongWord + 1> length;
};

constexpr KeyShapes kKeyShapes = [] {
  KeyShapes shapes{};
  for (std::uint64_t length = 0; length <= kLongWord; ++length) {
    for (std::size_t byte = 0; byte < length % kLongWord; ++byte) {
      (byte < 8 ? shapes.keep_low : shapes.keep_high)[length] |= std::uint64_t{0xFF} << (byte % 8 * 8);
    }
    shapes.length[length] = length << 56;
  }
  return shapes;
}();

}  // namespace

WordCache::WordCache(WordTable& table, std::size_t bytes, const std::uint32_t* final_ids)
    : table_(table),
      supply_(table.new_supply()),
      final_ids_(final_ids),
      memory_(std::bit_floor(std::clamp(bytes, sizeof(Bucket), std::size_t{1} << kMostBits))),
      buckets_{memory_.as<char>(), memory_.size() - sizeof(Bucket)} {}

// Multiply and shift is a weak hash, but a collision here costs only time.
WordCache::Bucket* WordCache::Buckets::of(Key key) const {
  const std::uint64_t hash = key.low * 0x9E3779B97F4A7C15 + key.high * 0xC2B2AE3D27D4EB4F;
  return reinterpret_cast<Bucket*>(first + (hash >> (64 - kMostBits) & offset_mask));
}

// Each step passes over the whole batch, so that the memory accesses of many words overlap.
void WordCache::look_up(const char* text, std::span<const std::uint32_t> edges, WordId* ids) {
  prepare_probes(text, edges);
  const std::size_t retries = probe_first_slots(edges.size() / 2, ids);
  const std::size_t misses = probe_second_slots(text, edges.data(), retries, ids);
  ask_table(misses, ids);
  if ((words_since_flush_ += edges.size() / 2) >= kWordsBetweenFlushes) flush();
}

void WordCache::prepare_probes(const char* text, std::span<const std::uint32_t> edges) {
  const Buckets buckets = buckets_;  // a copy, which the stores below cannot change
#pragma GCC unroll 4
  for (std::size_t i = 0; i < edges.size() / 2; ++i) {
    const char* word = text + edges[2 * i];
    const std::size_t length = std::min<std::uint32_t>(edges[2 * i + 1] - edges[2 * i], kLongWord);
    const Key key{load<std::uint64_t>(word) & kKeyShapes.keep_low[length],
                  (load<std::uint64_t>(word + 8) & kKeyShapes.keep_high[length]) | kKeyShapes.length[length]};
    probes_[i] = {key, buckets.of(key)};
    __builtin_prefetch(probes_[i].bucket);
  }
}

std::size_t WordCache::probe_first_slots(std::size_t words, WordId* ids) {
  std::size_t retries = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < words; ++i) {
    Slot& slot = probes_[i].bucket->front();
    const bool found = ((slot.key.low ^ probes_[i].key.low) | (slot.key.high ^ probes_[i].key.high)) == 0;
    ids[i] = slot.id;
    slot.count += found ? 1 : 0;
    retries_[retries] = static_cast<std::uint32_t>(i);
    retries += found ? 0 : 1;
  }
  return retries;
}

std::size_t WordCache::probe_second_slots(const char* text, const std::uint32_t* edges, std::size_t retries,
                                          WordId* ids) {
  for (std::size_t r = 0; r < retries; ++r) {
    const std::size_t i = retries_[r];
    Miss& miss = misses_[r] = {retries_[r], {text + edges[2 * i], edges[2 * i + 1] - edges[2 * i]}, 0};
    if (miss.word.size() < kLongWord) continue;
    miss.hash = hash_word(miss.word);
    probes_[i].key = {miss.hash, miss.word.size() | std::uint64_t{0xFF} << 56};
    __builtin_prefetch(probes_[i].bucket = buckets_.of(probes_[i].key));
  }
  std::size_t misses = 0;
  for (std::size_t r = 0; r < retries; ++r) {
    if (hit(misses_[r], ids)) continue;
    Miss& miss = misses_[misses++] = misses_[r];
    if (miss.word.size() < kLongWord) miss.hash = hash_word(miss.word);
    table_.prefetch_slot(miss.hash);
    if (counting()) table_.prefetch_entry(probes_[miss.index].bucket->back().id);
  }
  return misses;
}

bool WordCache::hit(const Miss& miss, WordId* ids) {
  const Probe& probe = probes_[miss.index];
  for (Slot& slot : *probe.bucket) {
    if (slot.key.low != probe.key.low || slot.key.high != probe.key.high) continue;
    if (miss.word.size() >= kLongWord && miss.word != std::string_view(slot.long_word, miss.word.size()))
      continue;
    ids[miss.index] = slot.id;
    if (++slot.count > probe.bucket->front().count) std::swap(slot, probe.bucket->front());
    return true;
  }
  return false;
}

void WordCache::ask_table(std::size_t misses, WordId* ids) {
  for (const Miss& miss : std::span(misses_).first(misses)) table_.prefetch_candidate(miss.hash);
  for (const Miss& miss : std::span(misses_).first(misses)) {
    if (hit(miss, ids)) continue;  // it came earlier in this batch
    if (miss.word.size() > kLongestWord) throw BadWord(miss.word);
    WordId id = table_.find(miss.word, miss.hash);
    if (id == kUnlisted) {
      // Separators are valid, so the text is if its words are: only new words need the check.
      if (!is_utf8(miss.word)) throw BadWord(miss.word);
      id = table_.add(miss.word, miss.hash, supply_);
    }
    ids[miss.index] = counting() ? id : final_ids_[id];
    if (id == kUnlisted && miss.word.size() >= kLongWord) continue;  // no stored bytes to compare with
    const Probe& probe = probes_[miss.index];
    Slot& slot = (*probe.bucket)[probe.bucket->front().count == 0 ? 0 : 1];
    evict(slot);
    slot = {probe.key, ids[miss.index], 1, table_.word(id).data()};
  }
}

void WordCache::evict(Slot& slot) {
  if (counting() && slot.count != 0) table_.count(slot.id).fetch_add(slot.count, std::memory_order_relaxed);
  slot.count = 0;
}

void WordCache::flush() {
  constexpr std::size_t kAhead = 16;
  const std::span slots(memory_.as<Slot>(), memory_.size() / sizeof(Slot));
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (counting() && i + kAhead < slots.size()) table_.prefetch_entry(slots[i + kAhead].id);
    if (slots[i].count != 0) evict(slots[i]);
  }
  words_since_flush_ = 0;
}

}  // namespace lmprep
