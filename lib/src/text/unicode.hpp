// Characters as the patterns of Hugging Face's tokenizers see them: by Unicode 16, whatever ICU's version.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/utf8.hpp"

namespace lmprep {

/// General categories, as far as patterns tell them apart.
enum class CharKind : std::uint8_t {
  other,
  upper,     ///< Lu and Lt.
  lower,     ///< Ll.
  caseless,  ///< Lm and Lo.
  number,
  space,  ///< `\s`
  /// A number of Unicode 17. The Digits pre-tokenizer knows it, and the patterns do not.
  new_number,
  combining,  ///< M.
  sign,       ///< P and S.
};

inline bool is_letter(CharKind kind) { return kind >= CharKind::upper && kind <= CharKind::caseless; }

/// By code point.
const CharKind* char_kinds();

struct CharRange {
  char32_t first;
  char32_t last;
};

/// What Unicode 15 and 16 added to a general category, such as "L" or "Lu". Libraries may lack them.
std::vector<CharRange> recent_chars(std::string_view category);

/// Those of Han, Hiragana, Katakana or Hangul, which some patterns set apart. Empty for any other name.
std::vector<CharRange> chars_of_script(std::string_view name);

/// `\w` as Rust's regex crate has it.
bool is_word_char(char32_t c);

/// BERT's normalizer and pre-tokenizer go by Unicode 8.
bool is_bert_punctuation(char32_t c);
bool is_bert_control(char32_t c);
bool is_bert_accent(char32_t c);
/// Category M in Unicode 9.
bool is_old_combining_mark(char32_t c);

/// Appends the full lower case of a character that stands alone, by Unicode 17.
void append_lower_case(char32_t c, std::string& out);

/// The size of the `\s` that `text` starts or ends with, or 0. Unlike Python's, it leaves out U+001C-001F.
std::size_t space_at_start(std::string_view text);
std::size_t space_at_end(std::string_view text);

/// Where the character starts that holds the byte at `at`.
inline std::size_t start_of_char(std::string_view text, std::size_t at) {
  while (at != 0 && is_continuation(text[at])) --at;
  return at;
}

/// These three are for valid UTF-8, and check nothing.
inline std::size_t size_of_char(char lead) {
  return static_cast<std::size_t>(std::max(1, std::countl_one(static_cast<unsigned char>(lead))));
}

/// A character's bytes as one number. Reads four bytes.
inline std::uint32_t packed_char(const char* bytes, std::size_t size) {
  return load<std::uint32_t>(bytes) & UINT32_MAX >> (32 - 8 * size);
}

/// For a character beyond ASCII. It reads four bytes, to do without a branch, since scripts mix sizes.
inline char32_t wide_char_at(const char* text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text);
  const int size = std::countl_one(bytes[0]);
  const std::uint32_t as_four = (bytes[0] & 0x7FU >> size) << 18 | (bytes[1] & 0x3FU) << 12 |
                                (bytes[2] & 0x3FU) << 6 | (bytes[3] & 0x3FU);
  return as_four >> 6 * (4 - size);
}

inline bool is_ascii_byte(char byte) { return (byte & 0x80) == 0; }

void append_utf8(char32_t c, std::string& out);

}  // namespace lmprep
