#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lmprep {

struct CodePoint {
  char32_t value;
  std::size_t size;  ///< If invalid: the bytes that one U+FFFD stands for, as in Python.
  bool valid;
};

/// `bytes` must not be empty.
CodePoint first_code_point(std::string_view bytes);

/// The offset of the first byte that is not strict UTF-8, or npos.
std::size_t find_invalid_utf8(std::string_view bytes);

/// Many times as fast on a long text.
bool is_utf8(std::string_view bytes);

inline bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

inline constexpr std::string_view kReplacementSign = "\uFFFD";
/// What one such sign stands for. Python and Rust take all bytes of a character that is cut short.
enum class Replaced { each_sequence, each_byte };
std::string with_valid_utf8(std::string bytes, Replaced replaced = Replaced::each_sequence);

/// Users' text in quotes, cut to a length that suits a message.
std::string excerpt(std::string_view text);

}  // namespace lmprep
