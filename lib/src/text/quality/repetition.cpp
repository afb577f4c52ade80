#include "text/quality/repetition.hpp"

#include <algorithm>
#include <numeric>

#include "base/hash.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kByteFactor = 0x9E3779B97F4A7C15;
constexpr std::uint64_t kInverseByteFactor = 0xF1DE83E19937733D;
static_assert(kByteFactor * kInverseByteFactor == 1);

}  // namespace

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

Repetition::Copies Repetition::copies_among(std::span<const std::string_view> pieces) {
  Copies copies;
  seen_.reset(pieces.size());
  for (std::size_t number = 0; number < pieces.size(); ++number) {
    const std::string_view piece = pieces[number];
    const auto equals = [&](std::size_t earlier) { return pieces[earlier] == piece; };
    if (seen_.add(number, hash_word(piece), equals) == number) continue;
    ++copies.count;
    copies.characters += count_characters(piece);
  }
  return copies;
}

void Repetition::set_words(std::span<const TextWord> words) {
  std::size_t bytes = 0;
  for (const TextWord& word : words) bytes += word.text.size();
  joined_.resize(bytes);
  starts_.resize(words.size() + 1);

  char* joined = joined_.data();
  WordStart* next = starts_.data();
  WordStart start;
  std::uint64_t power = 1;
  for (const TextWord& word : words) {
    *next++ = start;
    for (const char byte : word.text) {
      *joined++ = byte;
      start.sum += power * (static_cast<unsigned char>(byte) + 1U);
      power *= kByteFactor;
      start.inverse_power *= kInverseByteFactor;
    }
    start.bytes += word.text.size();
    start.characters += word.characters;
  }
  *next = start;
  repeated_length_ = SIZE_MAX;
}

std::size_t Repetition::commonest_run_characters(std::size_t n) {
  if (words() < n) return 0;
  if (repeated_length_ > n) {
    repeated_.resize(words());
    std::iota(repeated_.begin(), repeated_.end(), 0);
  }
  while (!repeated_.empty() && repeated_.back() + n > words()) repeated_.pop_back();

  seen_.reset(repeated_.size());
  firsts_.clear();
  counts_.assign(words(), 0);
  for (const std::uint32_t run : repeated_) {
    firsts_.push_back(static_cast<std::uint32_t>(first_with_same_words(run, n)));
    ++counts_[firsts_.back()];
  }

  std::size_t commonest = 0;
  std::size_t most = 1;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < firsts_.size(); ++i) {
    const std::uint32_t count = counts_[firsts_[i]];
    if (count > most) {
      most = count;
      commonest = firsts_[i];
    }
    repeated_[kept] = repeated_[i];
    kept += count > 1 ? 1 : 0;
  }
  repeated_.resize(kept);
  repeated_length_ = n;
  return (characters_at(commonest, n) + n - 1) * most;
}

std::size_t Repetition::first_with_same_words(std::size_t first, std::size_t n) {
  std::uint64_t hash = 0;
  for (std::size_t word = 0; word < n; ++word) hash = hash * kByteFactor * 3 + hash_at(first + word, 1);
  return seen_.add(first, hash, [&](std::size_t earlier) {
    for (std::size_t word = 0; word < n; ++word) {
      if (run_at(earlier + word, 1) != run_at(first + word, 1)) return false;
    }
    return true;
  });
}

std::size_t Repetition::repeated_run_characters(std::size_t n) {
  std::size_t characters = 0;
  seen_.reset(words());
  for (std::size_t first = 0; first + n <= words();) {
    const auto equals = [&](std::size_t earlier) { return run_at(earlier, n) == run_at(first, n); };
    if (seen_.add(first, hash_at(first, n), equals) == first) {
      ++first;
    } else {
      characters += characters_at(first, n);
      first += n;
    }
  }
  return characters;
}

std::string_view Repetition::run_at(std::size_t first, std::size_t n) const {
  return {joined_.data() + starts_[first].bytes, starts_[first + n].bytes - starts_[first].bytes};
}

std::uint64_t Repetition::hash_at(std::size_t first, std::size_t n) const {
  return (starts_[first + n].sum - starts_[first].sum) * starts_[first].inverse_power;
}

std::size_t Repetition::characters_at(std::size_t first, std::size_t n) const {
  return starts_[first + n].characters - starts_[first].characters;
}

}  // namespace lmprep
