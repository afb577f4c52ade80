#include "jobs/select/words/test_index.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/hash.hpp"
#include "base/require.hpp"

namespace lmprep {
namespace {

/// GPT-3's analysis went no lower: shorter runs occur by chance.
constexpr std::size_t kShortestProtected = 8;

/// Three bits in one word of the filter. The low bits of a run's hash are its weakest, and go unused.
std::uint64_t filter_bits(std::uint64_t hash) {
  constexpr std::uint64_t kOne = 1;
  return kOne << (hash >> 14 & 63) | kOne << (hash >> 20 & 63) | kOne << (hash >> 26 & 63);
}

std::uint16_t tag_of_run(std::uint64_t hash) { return static_cast<std::uint16_t>(hash >> 16); }

}  // namespace

TestIndex::TestIndex(std::size_t ngram) : ngram_(ngram), shortest_(std::min(ngram, kShortestProtected)) {}

void TestIndex::add(std::span<const std::uint64_t> words, TestLine line) {
  require(words_.size() + words.size() <= INT32_MAX, "--exclude takes at most 2,147,483,647 words");
  texts_.push_back({words_.size(), line});
  words_.insert(words_.end(), words.begin(), words.end());
}

void TestIndex::finish() {
  slots_.resize(std::bit_ceil(words_.size() + words_.size() / 3 + 1));
  filter_.resize(std::bit_ceil(words_.size() / 4 + 4096));
  std::set<std::size_t> lengths;
  WordRuns runs(ngram_);
  for (std::size_t number = 0; number < texts_.size(); ++number) {
    const std::size_t begin = texts_[number].first_word;
    const std::size_t end = number + 1 < texts_.size() ? texts_[number + 1].first_word : words_.size();
    const std::span<const std::uint64_t> words = std::span(words_).subspan(begin, end - begin);
    const std::size_t length = std::min(words.size(), ngram_);
    lengths.insert(length);
    runs.assign(words);
    for (std::size_t i = 0; i + length <= words.size(); ++i) {
      const std::uint64_t start = runs.hash(i, shortest_);
      filter_[start >> 32 & (filter_.size() - 1)] |= filter_bits(start);
      const std::uint64_t hash = runs.hash(i, length);
      Slot& slot = slots_[slot_of(hash, words.subspan(i, length))];
      if (slot.length != 0) continue;
      slot = {static_cast<std::uint32_t>(begin + i), static_cast<std::uint16_t>(length), tag_of_run(hash)};
    }
  }
  lengths_.assign(lengths.begin(), lengths.end());
}

std::uint64_t TestIndex::digest() const { return hash_block(bytes_of(words_), texts_.size()); }

std::size_t TestIndex::slot_of(std::uint64_t hash, std::span<const std::uint64_t> words) const {
  for (std::size_t place = hash >> 32;; ++place) {
    place &= slots_.size() - 1;
    const Slot slot = slots_[place];
    if (slot.length == 0) return place;
    if (slot.tag != tag_of_run(hash) || slot.length != words.size()) continue;
    if (std::ranges::equal(words, std::span(words_).subspan(slot.first_word, slot.length))) return place;
  }
}

std::optional<TestLine> TestIndex::find(std::span<const std::uint64_t> words, WordRuns& runs) const {
  runs.assign(words);
  const std::uint64_t* const filter = filter_.data();
  const std::size_t mask = filter_.size() - 1;
  for (std::size_t i = 0; i + shortest_ <= words.size(); ++i) {
    const std::uint64_t start = runs.hash(i, shortest_);
    if ((filter_bits(start) & ~filter[start >> 32 & mask]) != 0) continue;
    for (const std::size_t length : lengths_) {
      if (i + length > words.size()) break;
      const Slot slot = slots_[slot_of(runs.hash(i, length), words.subspan(i, length))];
      if (slot.length == 0) continue;
      return std::prev(std::ranges::upper_bound(texts_, slot.first_word, {}, &Text::first_word))->line;
    }
  }
  return std::nullopt;
}

}  // namespace lmprep
