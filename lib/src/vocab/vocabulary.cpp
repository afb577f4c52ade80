#include "vocab/vocabulary.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "lmprep/error.hpp"
#include "vocab/ranking.hpp"

namespace lmprep {
namespace {

constexpr WordId kUnknownWordsRemembered = 1U << 16;

}  // namespace

void VocabularyLimits::check() const {
  if (padding_factor > 1 << 20)
    throw Error(ErrorKind::usage, "--padding-factor is above the limit of 1048576");
}

Vocabulary::Vocabulary(std::span<const std::string> extra_specials)
    : supply_(table_.new_supply()), specials_(kUnk + 1 + extra_specials.size()) {
  for (const std::string_view word : {"<s>", "<pad>", "</s>", "<unk>"}) add_row(word, 1);
  for (const std::string& word : extra_specials) add_row(word, 1);
}

std::vector<std::string> Vocabulary::extra_specials() const {
  std::vector<std::string> words;
  for (TokenId id = kUnk + 1; id < specials_; ++id) words.emplace_back(word(id));
  return words;
}

void Vocabulary::cover_ids(WordId bound) {
  for (auto id = static_cast<WordId>(final_ids_.size()); id < bound; ++id)
    final_ids_.push_back(id | kReplacedFlag);
}

std::optional<TokenId> Vocabulary::find(std::string_view word) const {
  const WordId id = table_.find(word, hash_word(word));
  return id < final_ids_.size() && final_ids_[id] < kReplacedFlag ? std::optional(final_ids_[id])
                                                                  : std::nullopt;
}

void Vocabulary::add_row(std::string_view word, std::int64_t count) {
  const WordId found = table_.add(word, hash_word(word), supply_);
  cover_ids(found + 1);
  const WordId row = final_ids_[found] >= kReplacedFlag ? found : table_.add_duplicate(word, supply_);
  const auto id = static_cast<TokenId>(rows_.size());
  table_.count(row) = count;
  final_ids_[found] = id;
  rows_.push_back(row);
}

std::vector<Vocabulary::RepeatedRow> Vocabulary::add_rows(std::span<const WordTable::WordList> lists,
                                                          const ParallelFor& parallel_for) {
  const WordTable::Appended appended = table_.append(lists, parallel_for);
  const auto first_row = static_cast<TokenId>(rows_.size());
  const Slices added{table_.id_bound() - appended.first_id, 16384};
  cover_ids(appended.first_id);
  const std::span<TokenId> final_ids = final_ids_.extend(added.total);
  const std::span<WordId> rows = rows_.extend(added.total);
  parallel_for(added.count(), [&](std::size_t slice) {
    for (auto i = static_cast<std::uint32_t>(added.begin(slice)); i < added.end(slice); ++i) {
      rows[i] = appended.first_id + i;
      final_ids[i] = first_row + i;
    }
  });
  std::vector<RepeatedRow> repeated;
  for (const WordTable::Repeat& repeat : appended.repeats) {
    const TokenId id = final_ids_[repeat.id];
    const TokenId old_id = std::exchange(final_ids_[repeat.known], id);
    if (old_id < kReplacedFlag) repeated.push_back({id, old_id});
  }
  return repeated;
}

void Vocabulary::add_occurrence(std::string_view word) {
  if (const auto id = find(word)) {
    ++table_.count(rows_[*id]);
  } else {
    add_row(word, 1);
  }
}

void Vocabulary::rank(const VocabularyLimits& limits, const ParallelFor& parallel_for) {
  constexpr std::size_t kSlice = 16384;
  const WordId first = rows_.back() + 1;
  const Buffer<WordId> ranked = rank_words(table_, first, limits.threshold, parallel_for);
  std::size_t kept = ranked.size();
  if (limits.most_symbols > 0) {
    kept = std::min(kept, std::max(static_cast<std::size_t>(limits.most_symbols), specials_) - specials_);
  }

  final_ids_.resize(table_.id_bound());
  const Slices all{final_ids_.size(), kSlice};
  parallel_for(all.count(), [&](std::size_t s) {
    for (std::size_t id = std::max<std::size_t>(first, all.begin(s)); id < all.end(s); ++id)
      final_ids_[id] = static_cast<TokenId>(id) | kReplacedFlag;
  });

  rows_.resize(specials_ + kept);
  const Slices rows{kept, kSlice};
  parallel_for(rows.count(), [&](std::size_t s) {
    for (std::size_t i = rows.begin(s); i < rows.end(s); ++i) {
      rows_[specials_ + i] = ranked[i];
      final_ids_[ranked[i]] = static_cast<TokenId>(specials_ + i);
    }
  });
  pad(limits.padding_factor);
}

void Vocabulary::pad(std::int64_t factor) {
  for (std::size_t i = 0; factor > 1 && size() % static_cast<std::size_t>(factor) != 0; ++i) {
    const std::string word = fmt::format("{}{:04}", kPaddingWord, i);
    if (!find(word)) add_row(word, 0);
  }
}

void Vocabulary::admit_text() { cover_ids(table_.limit_growth(kUnknownWordsRemembered)); }

}  // namespace lmprep
