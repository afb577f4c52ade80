#include "base/utf8.hpp"

#include <simdjson.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>

#include "base/bytes.hpp"

namespace lmprep {

CodePoint first_code_point(std::string_view bytes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const auto length = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), U8_MAX_LENGTH));
  std::int32_t size = 0;
  UChar32 value = 0;
  U8_NEXT(data, size, length, value);
  return {static_cast<char32_t>(value), static_cast<std::size_t>(size), value >= 0};
}

std::size_t find_invalid_utf8(std::string_view bytes) {
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  for (std::size_t at = 0; at < bytes.size();) {
    if (at + 8 <= bytes.size() && (load<std::uint64_t>(&bytes[at]) & kHighBits) == 0) {
      at += 8;
      continue;
    }
    const CodePoint c = first_code_point(bytes.substr(at));
    if (!c.valid) return at;
    at += c.size;
  }
  return std::string_view::npos;
}

bool is_utf8(std::string_view bytes) {
  constexpr std::size_t kFewestForSimd = 32;
  if (bytes.size() >= kFewestForSimd) return simdjson::validate_utf8(bytes);
  return find_invalid_utf8(bytes) == std::string_view::npos;
}

std::string with_valid_utf8(std::string bytes, Replaced replaced) {
  if (is_utf8(bytes)) return bytes;
  std::string text;
  std::string_view rest = bytes;
  for (std::size_t valid = 0; (valid = find_invalid_utf8(rest)) != std::string_view::npos;) {
    text.append(rest.substr(0, valid)).append(kReplacementSign);
    rest.remove_prefix(valid);
    rest.remove_prefix(replaced == Replaced::each_byte ? 1 : first_code_point(rest).size);
  }
  return text.append(rest);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kShownBytes = 40;
  std::size_t end = 0;
  while (end < std::min(text.size(), kShownBytes)) end += first_code_point(text.substr(end)).size;
  std::string out = "'";
  out += text.substr(0, end);
  out += end < text.size() ? "...'" : "'";
  return out;
}

}  // namespace lmprep
