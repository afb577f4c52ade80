#include "tokenizer/normalizers/char_map.hpp"

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "lmprep/error.hpp"
#include "text/unicode.hpp"

namespace lmprep {
namespace {

/// A unit is a value if its top bit is set. Otherwise it holds a byte, a flag for a rule that ends there,
/// and how far away its children lie.
constexpr std::uint32_t kValueBit = 1U << 31;
constexpr std::uint32_t kEndsRuleBit = 1U << 8;

std::uint32_t offset_in_unit(std::uint32_t unit) { return unit >> 10 << ((unit & 1U << 9) != 0 ? 8 : 0); }

}  // namespace

CharMap::CharMap(std::string_view blob) {
  if (blob.empty()) return;
  const std::size_t trie_bytes = blob.size() >= 4 ? load<std::uint32_t>(blob.data()) : 0;
  if (trie_bytes == 0 || trie_bytes % 4 != 0 || trie_bytes > blob.size() - 4 ||
      !is_utf8(blob.substr(4 + trie_bytes)))
    throw Error(ErrorKind::data, "the normalizer's 'precompiled_charsmap' is damaged");
  units_.resize(trie_bytes / 4);
  std::memcpy(units_.data(), blob.data() + 4, trie_bytes);
  replacements_ = blob.substr(4 + trie_bytes);
  root_ = offset_in_unit(units_[0]);

  for (unsigned first = 0; first < 0x80; ++first) {
    bool applies = false;
    const std::uint32_t place = follow(root_, static_cast<std::uint8_t>(first), applies);
    for (std::uint8_t second = 0; second < 0x80 && place != 0; ++second) {
      bool ends_rule = false;
      applies = applies || follow(place, second, ends_rule) != 0;
    }
    may_apply_[first] = applies;
  }
  for (unsigned first = 0x80; first < may_apply_.size(); ++first) may_apply_[first] = true;

  std::string bytes;
  for (char32_t c = 0; c < starts_rule_.size(); c = c == 0xD7FF ? 0xE000 : c + 1) {
    bytes.clear();
    append_utf8(c, bytes);
    std::uint32_t place = root_;
    bool ends_rule = false;
    const auto goes_on = [&](char byte) {
      return (place = follow(place, static_cast<std::uint8_t>(byte), ends_rule)) != 0;
    };
    starts_rule_[c] = std::ranges::all_of(bytes, goes_on);
  }
}

std::uint32_t CharMap::follow(std::uint32_t place, std::uint8_t byte, bool& ends_rule) const {
  const std::uint32_t unit = unit_at(place ^ byte);
  if (byte == 0 || (unit & (kValueBit | 0xFF)) != byte) return 0;
  ends_rule = (unit & kEndsRuleBit) != 0;
  return place ^ byte ^ offset_in_unit(unit);
}

std::optional<CharMap::Rule> CharMap::search(std::string_view text, Prefers prefers) const {
  std::optional<Rule> rule;
  std::uint32_t place = root_;
  for (std::size_t size = 1; size <= text.size(); ++size) {
    bool ends_rule = false;
    place = follow(place, static_cast<std::uint8_t>(text[size - 1]), ends_rule);
    if (place == 0) break;
    if (!ends_rule || (size < text.size() && is_continuation(text[size]))) continue;
    const std::uint32_t start = unit_at(place) & ~kValueBit;
    if (start >= replacements_.size() || is_continuation(replacements_[start])) continue;  // in a damaged map
    rule = Rule{size, &replacements_[start]};
    if (prefers == Prefers::shortest) break;
  }
  return rule;
}

}  // namespace lmprep
