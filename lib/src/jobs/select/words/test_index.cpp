#include "jobs/select/words/test_index.hpp"

#include <algorithm>
#include <bit>

#include "base/hash.hpp"
#include "base/prefetch.hpp"

namespace lmprep {
namespace {

/// Three bits in one word of the filter. The low bits of a run's hash are its weakest, and go unused.
std::uint64_t filter_bits(std::uint64_t hash) {
  constexpr std::uint64_t kOne = 1;
  return kOne << (hash >> 14 & 63) | kOne << (hash >> 20 & 63) | kOne << (hash >> 26 & 63);
}

std::uint16_t tag_of_run(std::uint64_t hash) { return static_cast<std::uint16_t>(hash >> 16); }

}  // namespace

TestIndex::TestIndex(TestRuns runs)
    : words_(std::move(runs.words)),
      sources_(std::move(runs.sources)),
      slots_(std::bit_ceil(words_.size() + words_.size() / 3 + 1)),
      filter_(std::bit_ceil(words_.size() / 4 + 4096)) {
  std::vector<bool> occurs(UINT16_MAX + 1);
  for (const std::uint16_t length : runs.lengths) occurs[length] = true;
  for (std::size_t length = 1; length < occurs.size(); ++length) {
    if (occurs[length]) lengths_.push_back(length);
  }
  if (lengths_.empty()) return;

  WordRuns hashes(longest());
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const std::size_t begin = sources_[source].first_word;
    const std::size_t end = source + 1 < sources_.size() ? sources_[source + 1].first_word : words_.size();
    const std::span<const std::uint64_t> words = std::span(words_).subspan(begin, end - begin);
    hashes.assign(words);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (const std::size_t later = i + kRunsAhead; later + lengths_.front() <= words.size()) {
        prefetch_line(&filter_[hashes.hash(later, lengths_.front()) >> 32 & (filter_.size() - 1)]);
        prefetch_line(&slots_[hashes.hash(later, runs.lengths[begin + later]) >> 32 & (slots_.size() - 1)]);
      }
      const std::uint16_t length = runs.lengths[begin + i];
      if (length == 0) continue;
      const std::uint64_t start = hashes.hash(i, lengths_.front());
      filter_[start >> 32 & (filter_.size() - 1)] |= filter_bits(start);
      const std::uint64_t hash = hashes.hash(i, length);
      Slot& slot = slots_[slot_of(hash, words.subspan(i, length))];
      if (slot.length == 0) slot = {static_cast<std::uint32_t>(begin + i), length, tag_of_run(hash)};
    }
  }
}

std::uint64_t TestIndex::digest() const { return hash_block(bytes_of(words_), sources_.size()); }

std::size_t TestIndex::slot_of(std::uint64_t hash, std::span<const std::uint64_t> words) const {
  for (std::size_t place = hash >> 32;; ++place) {
    place &= slots_.size() - 1;
    const Slot slot = slots_[place];
    if (slot.length == 0) return place;
    if (slot.tag != tag_of_run(hash) || slot.length != words.size()) continue;
    if (std::ranges::equal(words, std::span(words_).subspan(slot.first_word, slot.length))) return place;
  }
}

std::optional<TestMatch> TestIndex::find(std::span<const std::uint64_t> words, WordRuns& runs) const {
  if (lengths_.empty()) return std::nullopt;
  runs.assign(words);
  const std::size_t shortest = lengths_.front();
  const std::uint64_t* const filter = filter_.data();
  const std::size_t mask = filter_.size() - 1;
  for (std::size_t i = 0; i + shortest <= words.size(); ++i) {
    const std::uint64_t start = runs.hash(i, shortest);
    if ((filter_bits(start) & ~filter[start >> 32 & mask]) != 0) continue;
    for (const std::size_t length : lengths_) {
      if (i + length > words.size()) break;
      const Slot slot = slots_[slot_of(runs.hash(i, length), words.subspan(i, length))];
      if (slot.length == 0) continue;
      const auto after =
          std::ranges::upper_bound(sources_, slot.first_word, {}, &TestRuns::Source::first_word);
      return TestMatch{std::prev(after)->line, i, slot.length};
    }
  }
  return std::nullopt;
}

}  // namespace lmprep
