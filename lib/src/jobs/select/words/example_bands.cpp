#include "jobs/select/words/example_bands.hpp"

#include <unicode/uchar.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

/// In so few words, a single one changes the meaning. That goes for a short answer, and for the end of a
/// prompt, where its question stands.
constexpr std::size_t kWordsThatMustBeEqual = 32;
/// Shorter answers, such as "yes" or "The answer is B", are equal by chance. Any word of the prompt could
/// then be the question.
constexpr std::size_t kShortestTellingAnswer = 8;
/// About as many as hold the words that must be equal, in a formula.
constexpr std::size_t kTokensWithEqualOperators = 128;

bool is_operator(char32_t c) {
  return std::u32string_view(U"-*/^%&").find(c) != std::u32string_view::npos ||
         u_charType(static_cast<UChar32>(c)) == U_MATH_SYMBOL;
}

}  // namespace

std::span<const std::uint64_t> ExampleBands::of(IdRun ids, std::string_view mask, const TokenWords& table) {
  cut_into_parts(ids, mask, table);
  keys_.assign(minhasher_.shape().bands, kNoBand);
  if (words_.size() < minhasher_.shape().shingle) return keys_;

  std::size_t longest_answer = 0;
  for (const Part& part : parts_) longest_answer = std::max(longest_answer, part.is_trained ? part.size : 0);
  const std::size_t few = std::max(kWordsThatMustBeEqual, minhasher_.shape().shingle);
  for (const Part& part : parts_) {
    const std::span<const std::uint64_t> words = std::span(words_).subspan(part.begin, part.size);
    if (part.is_trained && words.size() > few) {
      require_similar(words);
      continue;
    }
    require_equal_operators(part.ids, table);
    if (longest_answer < kShortestTellingAnswer || words.size() <= few) {
      require_equal(words);
      continue;
    }
    require_equal(words.last(kWordsThatMustBeEqual));
    if (longest_answer > few) {
      require_similar(words);
    } else {
      require_nearly_equal(words);
    }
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
    const IdRun own = ids.part(begin, end - begin);
    hasher_.hash_ids(own, table, words_);
    parts_.push_back({words_before, words_.size() - words_before, mask[begin] != 0, own});
    begin = end;
  }
}

void ExampleBands::require_equal(std::span<const std::uint64_t> words) {
  const std::uint64_t hash = hash_block(bytes_of(words), 0);
  for (std::uint64_t& key : keys_) key = scramble(key + hash);
}

// `2 + 2` and `2 * 2` have the same words.
void ExampleBands::require_equal_operators(IdRun ids, const TokenWords& table) {
  text_.clear();
  ids.visit([&](auto typed) {
    for (const std::uint32_t id : typed.last(std::min(typed.size(), kTokensWithEqualOperators)))
      text_ += table.spelling(id);
  });
  operators_.clear();
  for (std::string_view rest = text_; !rest.empty();) {
    const CodePoint c = first_code_point(rest);
    if (c.valid && is_operator(c.value)) operators_.push_back(c.value);
    rest.remove_prefix(c.size);
  }
  require_equal(operators_);
}

// An answer of one sentence may be a formula, which fits many questions. MinHash would overlook such a
// question within a long prompt. Here each band has a random half of all words, so d differing words leave it
// equal with the probability 2^-d, however much the prompts share.
void ExampleBands::require_nearly_equal(std::span<const std::uint64_t> words) {
  for (std::size_t band = 0; band < keys_.size(); ++band) {
    for (const std::uint64_t word : words) {
      if ((word >> band % 64 & 1) != 0) keys_[band] = scramble(keys_[band] + word);
    }
  }
}

void ExampleBands::require_similar(std::span<const std::uint64_t> words) {
  minhasher_.add(words, 0);
  const std::span<const std::uint64_t> bands = minhasher_.finish();
  for (std::size_t band = 0; band < keys_.size(); ++band) keys_[band] = scramble(keys_[band] + bands[band]);
}

}  // namespace lmprep
