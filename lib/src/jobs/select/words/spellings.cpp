#include "jobs/select/words/spellings.hpp"

#include <array>
#include <utility>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {
namespace {

std::string decoded(const LoadedTokenizer& tokenizer, std::initializer_list<std::uint32_t> ids) {
  std::string text;
  tokenizer.decode(ids, text);
  return text;
}

/// Decoders treat the first and the last token of a text specially, so each is decoded between two of these.
struct Neighbour {
  explicit Neighbour(const LoadedTokenizer& tokenizer) {
    const auto is_plain = [](const std::string& text) {
      return is_utf8(text) && text.find("\uFFFD") == std::string::npos;
    };
    id = tokenizer.id_of("a").value_or(0);
    while (
        id + 1 < tokenizer.traits().size &&
        (tokenizer.is_special(id) || decoded(tokenizer, {id}).empty() || !is_plain(decoded(tokenizer, {id}))))
      ++id;
    before = decoded(tokenizer, {id});
    const std::string twice = decoded(tokenizer, {id, id});
    after = twice.substr(std::min(before.size(), twice.size()));
  }

  std::uint32_t id;
  std::string before;
  std::string after;
};

std::string spell_token(const LoadedTokenizer& tokenizer, const Neighbour& neighbour, std::uint32_t id) {
  if (tokenizer.is_special(id)) return " ";
  std::string text = decoded(tokenizer, {neighbour.id, id, neighbour.id});
  if (text.starts_with(neighbour.before)) text.erase(0, neighbour.before.size());
  text.resize(text.size() - (text.ends_with(neighbour.after) ? neighbour.after.size() : 0));
  if (text != "\uFFFD") return text;
  const std::optional<char> byte = byte_of_token(tokenizer.token_of(id));
  return byte ? std::string(1, *byte) : text;
}

std::string spell_piece(std::string_view piece) {
  if (const std::optional<char> byte = byte_of_token(piece)) return {*byte};
  std::string text(piece);
  replace_all(text, kSpaceMark, " ");
  return text;
}

// What Moses escapes is all punctuation.
std::string spell_word(std::string_view word) {
  constexpr std::array kEscapes = {"&amp;", "&apos;", "&quot;", "&lt;", "&gt;", "&#124;", "&#91;", "&#93;"};
  const bool goes_on = word.ends_with("@@");
  std::string text(word.substr(0, word.size() - (goes_on ? 2 : 0)));
  if (!goes_on) text += ' ';
  if (word.find('&') == std::string_view::npos) return text;
  for (const char* escape : kEscapes) replace_all(text, escape, " ");
  return text;
}

/// The share of the words that `holds`, leaving out the specials and the padding.
template <class Holds>
double share_of_words(const Vocabulary& vocabulary, Holds holds) {
  std::size_t all = 0;
  std::size_t holding = 0;
  for (auto id = static_cast<TokenId>(vocabulary.specials()); id < vocabulary.size(); ++id) {
    if (vocabulary.word(id).starts_with(kPaddingWord)) continue;
    ++all;
    holding += holds(vocabulary.word(id)) ? 1 : 0;
  }
  return all == 0 ? 0 : static_cast<double>(holding) / static_cast<double>(all);
}

/// `<unk>` is the word that texts such as WikiText spell it as.
template <class Spell>
Spellings spell_each_word(const Vocabulary& vocabulary, Spell spell) {
  Spellings spellings(vocabulary.size(), " ");
  spellings[kUnk] = " unk ";
  for (auto id = static_cast<TokenId>(vocabulary.specials()); id < vocabulary.size(); ++id)
    spellings[id] = spell(vocabulary.word(id));
  return spellings;
}

}  // namespace

Spellings spell_ids(const LoadedTokenizer& tokenizer, const ParallelFor& parallel_for) {
  const Neighbour neighbour(tokenizer);
  Spellings spellings(tokenizer.traits().size);
  const Slices slices{spellings.size(), 8192};
  parallel_for(slices.count(), [&](std::size_t slice) {
    for (auto id = static_cast<std::uint32_t>(slices.begin(slice)); id < slices.end(slice); ++id)
      spellings[id] = spell_token(tokenizer, neighbour, id);
  });
  return spellings;
}

// Even SentencePiece's models of Chinese begin some percent of their pieces with the mark.
Spellings spell_ids(const Vocabulary& vocabulary) {
  const auto is_marked = [](std::string_view word) { return word.starts_with(kSpaceMark); };
  const bool has_pieces = share_of_words(vocabulary, is_marked) >= 0.02;
  return spell_each_word(vocabulary, has_pieces ? spell_piece : spell_word);
}

bool lists_numbers(const Vocabulary& vocabulary) {
  const auto is_number = [](std::string_view word) { return parse_decimal<std::uint32_t>(word).has_value(); };
  return share_of_words(vocabulary, is_number) >= 0.95;
}

Spellings spell_listed_ids(const Vocabulary& vocabulary, const Spellings& tokens) {
  return spell_each_word(vocabulary, [&](std::string_view word) {
    const std::optional<std::uint32_t> id = parse_decimal<std::uint32_t>(word);
    return id && *id < tokens.size() ? tokens[*id] : " ";
  });
}

}  // namespace lmprep
