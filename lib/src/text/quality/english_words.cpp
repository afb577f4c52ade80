#include "text/quality/english_words.hpp"

#include <algorithm>
#include <array>

#include "base/utf8.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

constexpr std::array<std::string_view, 6> kContractions = {"s", "d", "m", "ll", "re", "ve"};
constexpr std::array<std::string_view, 24> kAbbreviations = {
    "Mr.", "Mrs.", "Ms.",  "Dr.",  "Prof.", "St.",  "Jr.",  "Mt.",  "Inc.", "Co.",  "Ltd.", "Corp.",
    "vs.", "Jan.", "Feb.", "Aug.", "Sept.", "Oct.", "Nov.", "Dec.", "e.g.", "i.e.", "a.m.", "p.m."};
constexpr std::size_t kLongestAbbreviation = 4;
constexpr std::array<std::string_view, 18> kUnits = {"%",  "m",  "g",  "t",  "K",  "M",  "G",  "km", "cm",
                                                     "mm", "kg", "mg", "lb", "ft", "KB", "MB", "GB", "mph"};

bool is_ascii_letter(char c) { return static_cast<unsigned char>((c | 0x20) - 'a') < 26; }
bool is_space_at(std::string_view text, std::size_t at) {
  return at < text.size() && (text[at] == ' ' || text[at] == '\n');
}
bool is_one_of(char32_t c, std::u32string_view list) { return list.find(c) != std::u32string_view::npos; }
bool is_one_of(std::string_view text, const auto& list) {
  return std::ranges::find(list, text) != list.end();
}

}  // namespace

// Most words are ASCII letters before a space, perhaps with a comma or a full stop, and need none of the
// rules.
const std::vector<TextWord>& EnglishWords::split(std::string_view text) {
  words_.clear();
  while (!text.empty()) {
    const auto letters =
        static_cast<std::uint32_t>(std::ranges::find_if_not(text, is_ascii_letter) - text.begin());
    if (is_space_at(text, letters)) {
      if (letters != 0) words_.push_back({text.substr(0, letters), letters, true, false});
      text.remove_prefix(letters + 1);
    } else if (letters > kLongestAbbreviation && is_space_at(text, letters + 1) &&
               (text[letters] == ',' || (text[letters] == '.' && text[letters - 1] >= 'a'))) {
      words_.push_back({text.substr(0, letters), letters, true, false});
      words_.push_back({text.substr(letters, 1), 1, false, true});
      text.remove_prefix(letters + 2);
    } else {
      split_stretch(take_word(text));
    }
  }
  return words_;
}

void EnglishWords::split_stretch(std::string_view stretch) {
  characters_.clear();
  while (!stretch.empty()) {
    const CodePoint c = first_code_point(stretch);
    characters_.push_back({c.value, class_of_character(c.value), stretch.data()});
    stretch.remove_prefix(c.size);
  }
  std::size_t begin = 0;
  std::size_t end = characters_.size();
  characters_.push_back({.bytes = stretch.data()});

  while (const std::size_t length = prefix_length(begin, end)) {
    add_word(begin, begin + length);
    begin += length;
  }
  suffix_ends_.clear();
  while (const std::size_t length = suffix_length(begin, end)) {
    suffix_ends_.push_back(end);
    end -= length;
  }
  split_at_infixes(begin, end);
  for (; !suffix_ends_.empty(); suffix_ends_.pop_back()) {
    add_word(end, suffix_ends_.back());
    end = suffix_ends_.back();
  }
}

std::size_t EnglishWords::prefix_length(std::size_t begin, std::size_t end) const {
  if (begin == end || text_of(begin, end) == "'s") return 0;
  const Character& first = characters_[begin];
  if (first.value == '.') return dots_from(begin, end);
  if (first.value == '+') return characters_[begin + 1].is.is_digit ? 0 : 1;
  const bool is_sign = first.is.is_icon || first.is.is_currency || is_one_of(first.value, U"§%=");
  return first.is.is_split_off || is_sign ? 1 : 0;
}

std::size_t EnglishWords::suffix_length(std::size_t begin, std::size_t end) const {
  if (end - begin < 2) return 0;
  const Character& last = characters_[end - 1];
  const Character& before = characters_[end - 2];
  if (last.is.is_split_off || last.is.is_icon) return 1;
  if (last.value == '.' && before.value == '.') {
    std::size_t first_dot = end - 2;
    while (first_dot > begin && characters_[first_dot - 1].value == '.') --first_dot;
    return end - first_dot;
  }
  if (last.value == '.') {
    const bool follows_capitals = before.is.is_upper && end - begin > 2 && characters_[end - 3].is.is_upper;
    const bool follows_word =
        before.is.is_lower || before.is.is_digit || before.is.is_split_off || is_one_of(before.value, U"%-+");
    return follows_capitals || (follows_word && !is_abbreviation(begin, end)) ? 1 : 0;
  }
  for (std::size_t length = 2; length <= 3 && length < end - begin; ++length) {
    if (!is_one_of(characters_[end - length].value, U"'’")) continue;
    const std::string_view rest = text_of(end - length + 1, end);
    if (is_one_of(rest, kContractions)) return length;
    if (rest == "t" && characters_[end - 3].value == 'n' && end - begin > 3) return 3;
  }
  return unit_length(begin, end);
}

/// Of what follows a number, as in `5%` and `3km`.
std::size_t EnglishWords::unit_length(std::size_t begin, std::size_t end) const {
  for (std::size_t length = 1; length <= 3 && length < end - begin; ++length) {
    if (!characters_[end - length - 1].is.is_digit) continue;
    const Character& last = characters_[end - 1];
    const bool is_sign = length == 1 && (last.is.is_currency || last.value == '+');
    return is_sign || is_one_of(text_of(end - length, end), kUnits) ? length : 0;
  }
  return 0;
}

std::size_t EnglishWords::infix_length(std::size_t at, std::size_t end) const {
  const Character& before = characters_[at - 1];
  const Character& own = characters_[at];
  if (own.is.is_letter || own.is.is_digit) return 0;
  if (own.is.is_icon || own.value == U'…') return 1;
  if (const std::size_t dots = dots_from(at, end)) return dots;
  if (at + 1 == end) return 0;

  const Character& after = characters_[at + 1];
  if (before.is.is_digit && is_one_of(own.value, U"+-*^") && (after.is.is_digit || after.value == '-'))
    return 1;
  if (own.value == '.')
    return (before.is.is_lower || before.is.is_quote) && (after.is.is_upper || after.is.is_quote) ? 1 : 0;
  if (own.value == ',') return before.is.is_letter && after.is.is_letter ? 1 : 0;
  if (!before.is.is_letter && !before.is.is_digit) return 0;
  if (own.value == '-' && after.value == '-') return at + 2 < end && characters_[at + 2].is.is_letter ? 2 : 0;
  return after.is.is_letter && is_one_of(own.value, U"-–—~:<>=/") ? 1 : 0;
}

/// 0 for fewer than two.
std::size_t EnglishWords::dots_from(std::size_t at, std::size_t end) const {
  std::size_t dots = 0;
  while (at + dots < end && characters_[at + dots].value == '.') ++dots;
  return dots < 2 ? 0 : dots;
}

bool EnglishWords::is_abbreviation(std::size_t begin, std::size_t end) const {
  return (end - begin == 2 && characters_[begin].is.is_letter) ||
         is_one_of(text_of(begin, end), kAbbreviations);
}

/// Of the web or of mail: a host that ends in a dot and small letters, and perhaps a port or a path.
bool EnglishWords::is_address(std::size_t begin, std::size_t end) const {
  std::string_view host = text_of(begin, end);
  if (const std::size_t scheme = host.find("://"); scheme != std::string_view::npos)
    host.remove_prefix(scheme + 3);
  if (const std::size_t user = host.find('@'); user != std::string_view::npos) host.remove_prefix(user + 1);
  host = host.substr(0, host.find_first_of(":/?#"));
  const std::size_t dot = host.rfind('.');
  if (dot == std::string_view::npos || dot == 0 || host.size() - dot < 3) return false;
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto may_be_in_host = [](char c) {
    return is_ascii_letter(c) || (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '_';
  };
  return std::ranges::all_of(host.substr(dot + 1), is_small) && std::ranges::all_of(host, may_be_in_host) &&
         host.find("..") == std::string_view::npos;
}

void EnglishWords::split_at_infixes(std::size_t begin, std::size_t end) {
  bool is_known_to_split = false;
  for (std::size_t at = begin + 1; at < end; ++at) {
    const std::size_t length = infix_length(at, end);
    if (length == 0) continue;
    if (!is_known_to_split && is_address(begin, end)) break;
    is_known_to_split = true;
    add_word(begin, at);
    add_word(at, at + length);
    begin = at + length;
    at = begin - 1;
  }
  add_word(begin, end);
}

void EnglishWords::add_word(std::size_t begin, std::size_t end) {
  if (begin == end) return;
  TextWord word{text_of(begin, end), static_cast<std::uint32_t>(end - begin), false, true};
  for (std::size_t at = begin; at < end; ++at) {
    word.has_letter = word.has_letter || characters_[at].is.is_letter;
    word.is_punctuation = word.is_punctuation && characters_[at].is.is_punctuation;
  }
  words_.push_back(word);
}

std::string_view EnglishWords::text_of(std::size_t begin, std::size_t end) const {
  return {characters_[begin].bytes, characters_[end].bytes};
}

}  // namespace lmprep
