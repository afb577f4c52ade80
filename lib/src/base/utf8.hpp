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

/// Users' text in quotes, cut to a length that suits a message.
std::string excerpt(std::string_view text);

}  // namespace lmprep
