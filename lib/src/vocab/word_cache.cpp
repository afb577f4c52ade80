#include "vocab/word_cache.hpp"

#include <bit>

#include "base/hash.hpp"
#include "base/prefetch.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

/// Keeps the 32-bit counts from overflowing, and lets words that have gone out of use lose their place.
constexpr std::size_t kWordsBetweenFlushes = std::size_t{1} << 26;

constexpr std::size_t kMostCacheBytes = std::size_t{1} << WordBuckets::kMostBits;

/// No short word has a length of 255.
WordKey long_key(std::uint64_t hash, std::size_t length) {
  return WordKey{static_cast<std::uint32_t>(hash), static_cast<std::uint32_t>(hash >> 32),
                 static_cast<std::uint32_t>(length), 0xFF000000};
}

}  // namespace

WordCache::WordCache(WordTable& table, Kernel kernel, std::size_t bytes, const std::uint32_t* final_ids)
    : table_(table),
      supply_(table.new_supply()),
      final_ids_(final_ids),
      probe_first_slots_(first_slot_prober(kernel)),
      memory_(std::bit_floor(std::clamp(bytes, sizeof(WordBucket), kMostCacheBytes))),
      buckets_{memory_.as<char>(), static_cast<std::uint32_t>(memory_.size() - sizeof(WordBucket))} {}

void WordCache::look_up(const char* text, std::span<const std::uint32_t> edges, WordId* ids) {
  const std::size_t words = edges.size() / 2;
  offsets_.reserve(words + kProbeSlack);
  retries_.reserve(words + kProbeSlack);
  std::uint32_t* end = probe_first_slots_(text, edges, buckets_, offsets_.data(), ids, retries_.data());
  const std::span<std::uint32_t> left = probe_second_slots(text, edges.data(), {retries_.data(), end}, ids);
  ask_table(probe_long_words(text, edges.data(), left, ids), ids);
  words_since_flush_ += words;
  if (words_since_flush_ >= kWordsBetweenFlushes) flush();
}

// Without a branch, since no outcome here is much likelier than the other. Slots change places only later,
// when every count that the kernel gave to a wrong slot has been taken back.
std::span<std::uint32_t> WordCache::probe_second_slots(const char* text, const std::uint32_t* edges,
                                                       std::span<std::uint32_t> retries, WordId* ids) {
  std::size_t left = 0;
  for (const std::uint32_t index : retries) {
    const std::uint32_t begin = edges[2 * index];
    const WordKey key = short_key(text + begin, edges[2 * index + 1] - begin);
    auto& [first, second] = buckets_.at(offsets_[index]);
    --first.count;
    // One that is about to overtake the first is left for hit().
    const std::uint32_t stays_second = second.count < first.count ? 1 : 0;
    const std::uint32_t found = stays_second & (are_equal(second.key, key) ? 1 : 0);
    ids[index] = second.id;
    second.count += found;
    retries[left] = index;
    left += 1 - found;
  }
  return retries.first(left);
}

std::span<WordCache::Miss> WordCache::probe_long_words(const char* text, const std::uint32_t* edges,
                                                       std::span<const std::uint32_t> retries, WordId* ids) {
  misses_.reserve(retries.size());
  const std::span<Miss> tried(misses_.data(), retries.size());
  for (std::size_t i = 0; i < retries.size(); ++i) {
    const std::uint32_t index = retries[i];
    const std::uint32_t length = edges[2 * index + 1] - edges[2 * index];
    const std::string_view word(text + edges[2 * index], length);
    Miss& miss = tried[i];
    miss = {short_key(word.data(), length), &buckets_.at(offsets_[index]), word, index, hash_word(word)};
    if (length < kLongWord) continue;
    miss.key = long_key(miss.hash, length);
    miss.bucket = &buckets_.at(miss.key[0] & buckets_.offset_mask);
    prefetch_line(miss.bucket);
  }
  std::size_t left = 0;
  for (const Miss& miss : tried) {
    if (hit(miss, ids)) continue;
    table_.prefetch_slot(miss.hash);
    if (counting()) table_.prefetch_entry(miss.bucket->back().id);
    tried[left] = miss;
    ++left;
  }
  return tried.first(left);
}

bool WordCache::hit(const Miss& miss, WordId* ids) {
  for (WordSlot& slot : *miss.bucket) {
    if (!are_equal(slot.key, miss.key)) continue;
    if (miss.word.size() >= kLongWord && miss.word != std::string_view(slot.long_word, miss.word.size()))
      continue;
    ids[miss.index] = slot.id;
    ++slot.count;
    if (slot.count > miss.bucket->front().count) std::swap(slot, miss.bucket->front());
    return true;
  }
  return false;
}

void WordCache::ask_table(std::span<Miss> misses, WordId* ids) {
  for (const Miss& miss : misses) table_.prefetch_candidate(miss.hash);
  for (const Miss& miss : misses) {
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
    WordSlot& slot = miss.bucket->front().count == 0 ? miss.bucket->front() : miss.bucket->back();
    evict(slot);
    slot = {miss.key, ids[miss.index], 1, table_.word(id).data()};
  }
}

void WordCache::evict(WordSlot& slot) {
  if (counting() && slot.count != 0) table_.count(slot.id).fetch_add(slot.count, std::memory_order_relaxed);
  slot.count = 0;
}

void WordCache::flush() {
  constexpr std::size_t kAhead = 16;
  const std::span slots(memory_.as<WordSlot>(), memory_.size() / sizeof(WordSlot));
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (counting() && i + kAhead < slots.size()) table_.prefetch_entry(slots[i + kAhead].id);
    if (slots[i].count != 0) evict(slots[i]);
  }
  words_since_flush_ = 0;
}

}  // namespace lmprep
