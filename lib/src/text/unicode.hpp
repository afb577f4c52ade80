// Characters as the patterns of Hugging Face's tokenizers see them: by Unicode 16, whatever ICU's version.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

enum class CharKind : std::uint8_t {
  other,
  letter,  ///< `\p{L}`
  number,  ///< `\p{N}`
  space,   ///< `\s`
  /// A number of Unicode 17. The Digits pre-tokenizer knows it, and the patterns do not.
  new_number,
};

/// By code point.
const CharKind* char_kinds();

struct CharRange {
  char32_t first;
  char32_t last;
};

/// What Unicode 15 and 16 added to a general category, such as "L" or "Lu". Libraries may lack them.
std::vector<CharRange> recent_chars(std::string_view category);

/// The size of the `\s` that `text` starts or ends with, or 0. Unlike Python's, it leaves out U+001C-001F.
std::size_t space_at_start(std::string_view text);
std::size_t space_at_end(std::string_view text);

inline bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/// Where the character starts that holds the byte at `at`.
inline std::size_t start_of_char(std::string_view text, std::size_t at) {
  while (at != 0 && is_continuation(text[at])) --at;
  return at;
}

void append_utf8(char32_t c, std::string& out);

}  // namespace lmprep
