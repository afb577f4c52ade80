#include "jobs/select/words/example_bands.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace lmprep {
namespace {

/// In so few words, a single one changes the meaning. That goes for a short answer, and for the end of a
/// prompt, where its question stands.
constexpr std::size_t kWordsThatMustBeEqual = 32;
/// Shorter answers, such as "yes" or "The answer is B", are equal by chance. Any word of the prompt could
/// then be the question.
constexpr std::size_t kShortestTellingAnswer = 8;

}  // namespace

std::span<const std::uint64_t> ExampleBands::of(IdRun ids, std::string_view mask, const TokenWords& table) {
  cut_into_parts(ids, mask, table);
  keys_.assign(minhasher_.shape().bands, kNoBand);
  if (words_.size() < minhasher_.shape().shingle) return keys_;

  const bool has_telling_answer = std::ranges::any_of(
      parts_, [](const Part& part) { return part.is_trained && part.size >= kShortestTellingAnswer; });
  for (const Part& part : parts_) {
    const std::span<const std::uint64_t> words = std::span(words_).subspan(part.begin, part.size);
    if (!has_telling_answer || words.size() <= std::max(kWordsThatMustBeEqual, minhasher_.shape().shingle)) {
      require_equal(words);
      continue;
    }
    require_similar(words);
    if (!part.is_trained) require_equal(words.last(kWordsThatMustBeEqual));
  }
  for (std::uint64_t& key : keys_) key = std::max(key, kNoBand + 1);
  return keys_;
}

void ExampleBands::cut_into_parts(IdRun ids, std::string_view mask, const TokenWords& table) {
  words_.clear();
  parts_.clear();
  for (std::size_t begin = 0; begin < mask.size();) {
    const std::size_t end = std::min(mask.find_first_not_of(mask[begin], begin), mask.size());
    const std::size_t words_before = words_.size();
    hasher_.hash_ids(ids.part(begin, end - begin), table, words_);
    parts_.push_back({words_before, words_.size() - words_before, mask[begin] != 0});
    begin = end;
  }
}

void ExampleBands::require_equal(std::span<const std::uint64_t> words) {
  const std::uint64_t hash = hash_block(bytes_of(words), 0);
  for (std::uint64_t& key : keys_) key = scramble(key + hash);
}

void ExampleBands::require_similar(std::span<const std::uint64_t> words) {
  minhasher_.add(words, 0);
  const std::span<const std::uint64_t> bands = minhasher_.finish();
  for (std::size_t band = 0; band < keys_.size(); ++band) keys_[band] = scramble(keys_[band] + bands[band]);
}

}  // namespace lmprep
