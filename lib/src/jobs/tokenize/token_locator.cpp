#include "jobs/tokenize/token_locator.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "base/utf8.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kFarBytes = 4096;

/// A byte-level vocabulary spells its own tokens in other characters than its added ones.
std::string comparable_spelling(const LoadedTokenizer& tokenizer, std::uint32_t id) {
  if (tokenizer.traits().kind != LoadedTokenizer::Kind::byte_level_bpe) return tokenizer.token_of(id);
  std::string bytes;
  tokenizer.decode({&id, 1}, bytes);
  return bytes;
}

bool is_only_spaces(std::string_view spelling) {
  return spelling.find_first_not_of(' ') == std::string_view::npos;
}

std::vector<std::size_t> places_of_spelling(std::string_view text, std::string_view spelling) {
  std::vector<std::size_t> places;
  if (spelling.empty()) return places;
  for (std::size_t at = 0; (at = text.find(spelling, at)) != std::string_view::npos; at += spelling.size())
    places.push_back(at);
  return places;
}

}  // namespace

void TokenLocator::reset(std::string_view text, std::span<const std::uint32_t> ids) {
  text_ = text;
  ids_ = ids;
  specials_begun_ = 0;
  latest_ = {};
  find_specials();
}

void TokenLocator::find_specials() {
  kinds_.resize(tokenizer_.traits().size);
  std::map<std::uint32_t, std::vector<std::size_t>> tokens_by_id;
  for (std::size_t token = 0; token < ids_.size(); ++token) {
    Kind& kind = kinds_[ids_[token]];
    if (kind == Kind::unknown) kind = tokenizer_.is_special(ids_[token]) ? Kind::special : Kind::ordinary;
    if (kind == Kind::special) tokens_by_id[ids_[token]].push_back(token);
  }

  specials_.clear();
  for (const auto& [id, tokens] : tokens_by_id) {
    const std::string spelling = tokenizer_.token_of(id);
    const std::vector<std::size_t> bytes = places_of_spelling(text_, spelling);
    if (bytes.size() != tokens.size()) continue;  // such as <unk>, which stands for other text
    for (std::size_t i = 0; i < tokens.size(); ++i)
      specials_.push_back({{bytes[i], tokens[i]}, bytes[i] + spelling.size()});
  }
  std::ranges::sort(specials_, {}, [](const Special& special) { return special.origin.byte; });
}

TokenLocator::Tokens TokenLocator::overlapping(std::size_t begin, std::size_t end) {
  const Place from = locate(begin);
  const Place to = locate(end);
  Tokens tokens{from.token, to.token + (to.cut != 0 ? 1 : 0)};
  if (!tokenizer_.traits().trims_offsets || tokens.first >= tokens.end) return tokens;

  // A token's outer spaces do not count then, and one that has nothing else stands at its own end.
  const std::string first = comparable_spelling(tokenizer_, ids_[tokens.first]);
  const std::string last = comparable_spelling(tokenizer_, ids_[tokens.end - 1]);
  if (!is_only_spaces(first) && is_only_spaces(first.substr(std::min(from.cut, first.size()))))
    ++tokens.first;
  if (is_only_spaces(to.cut != 0 ? last.substr(0, to.cut) : last)) --tokens.end;
  return tokens;
}

TokenLocator::Place TokenLocator::locate(std::size_t byte) {
  if (byte == text_.size()) return {ids_.size()};
  while (specials_begun_ < specials_.size() && specials_[specials_begun_].origin.byte <= byte)
    ++specials_begun_;
  const Special last = specials_begun_ == 0 ? Special{} : specials_[specials_begun_ - 1];
  const Origin origin = last.origin;
  if (byte < last.end_byte) return {origin.token, byte - origin.byte};

  std::optional<Place> place;
  if (latest_.byte > origin.byte + kFarBytes) place = locate_from_latest(byte);
  if (!place) place = measure(encode_between(origin.byte, byte), origin.token);
  if (is_within_unknown(*place, origin, byte)) return {place->token - 1, 1};
  if (place->cut == 0) latest_ = {byte, place->token};
  return *place;
}

// One <unk> may stand for a run of characters, so the next character may belong to it too.
bool TokenLocator::is_within_unknown(Place place, Origin origin, std::size_t byte) {
  if (place.cut != 0 || place.token <= origin.token) return false;
  if (kinds_[ids_[place.token - 1]] != Kind::special) return false;
  if (specials_begun_ != 0 && place.token == origin.token + 1) return false;  // that one is spelled out
  const std::size_t next = byte + first_code_point(text_.substr(byte)).size;
  const std::size_t tokens = encode_between(origin.byte, next).size();
  return static_cast<unsigned char>(text_[byte]) > ' ' && origin.token + tokens == place.token;
}

// Going back to the last special token would take quadratic time in a text that has none. A later start
// serves as well if it changes no token but the few at the cut.
std::optional<TokenLocator::Place> TokenLocator::locate_from_latest(std::size_t byte) {
  constexpr std::ptrdiff_t kTokensAtCut = 4;
  const std::span<const std::uint32_t> before = encode_between(latest_.byte, byte);
  const auto unlike = std::ranges::mismatch(before, ids_.subspan(latest_.token)).in1;
  if (unlike - before.begin() < 2 || before.end() - unlike > kTokensAtCut) return std::nullopt;
  return measure(before, latest_.token);
}

std::span<const std::uint32_t> TokenLocator::encode_between(std::size_t begin, std::size_t end) {
  piece_.clear();
  piece_.add(text_.substr(begin, end - begin));
  encoder_.encode(piece_, encoded_);
  return encoded_.of(0);
}

TokenLocator::Place TokenLocator::measure(std::span<const std::uint32_t> before,
                                          std::size_t first_token) const {
  const auto [unlike, own] = std::ranges::mismatch(before, ids_.subspan(first_token));
  std::size_t length = 0;
  for (const std::uint32_t id : std::span(unlike, before.end()))
    length += comparable_spelling(tokenizer_, id).size();
  auto token = static_cast<std::size_t>(own - ids_.begin());
  for (; length != 0 && token < ids_.size(); ++token) {
    const std::size_t own_length = comparable_spelling(tokenizer_, ids_[token]).size();
    if (own_length > length) return {token, length};
    length -= own_length;
  }
  return {token};
}

}  // namespace lmprep
