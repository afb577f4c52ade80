#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/unicode.hpp"

namespace lmprep {

/// SentencePiece's `precompiled_charsmap`: strings, and what replaces each. It is the size of a trie, the
/// trie as the double array of darts-clone, and the replacements, each ended by a NUL. Thread-safe.
class CharMap {
 public:
  struct Rule {
    std::size_t size;  ///< Of what is replaced.
    std::string_view replacement;
  };
  enum class Prefers { shortest, longest };

  /// An empty `blob` maps nothing. Throws, without a path, if it is damaged.
  explicit CharMap(std::string_view blob);

  /// A rule for whole characters at the start of `text`, which is not empty and lies in a Buffer.
  std::optional<Rule> rule_for(std::string_view text, Prefers prefers) const {
    const char32_t c = is_ascii_byte(text[0]) ? static_cast<char32_t>(text[0]) : wide_char_at(text.data());
    return c >= starts_rule_.size() || starts_rule_[c] ? search(text, prefers) : std::nullopt;
  }

  /// If false, no rule applies at this first byte of a character, unless that is ASCII and the next is not.
  bool may_apply_at(std::uint8_t byte) const { return may_apply_[byte]; }

 private:
  std::optional<Rule> search(std::string_view text, Prefers prefers) const;
  /// These take and give the place of a node's children. 0 is none.
  std::uint32_t follow(std::uint32_t place, std::uint8_t byte, bool& ends_rule) const;
  std::uint32_t unit_at(std::uint32_t place) const { return place < units_.size() ? units_[place] : 0; }

  std::vector<std::uint32_t> units_;
  std::uint32_t root_ = 0;
  std::string replacements_;
  std::bitset<256> may_apply_;
  /// By character of the basic plane. Most start none, and are spared the trie.
  std::bitset<0x10000> starts_rule_;
};

}  // namespace lmprep
