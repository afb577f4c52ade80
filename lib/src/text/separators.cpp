#include "text/separators.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/utf8.hpp"

namespace lmprep {
namespace {

bool is_separator(char32_t c) {
  if (c < 0x80) return (c >= 0x09 && c <= 0x0D) || (c >= 0x1C && c <= 0x20);
  return c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 ||
         c == 0x2029 || c == 0x202F || c == 0x205F || c == 0x3000;
}

char32_t unit_at(std::string_view text, std::size_t offset, const Cuts& cuts) {
  char32_t unit = 0;
  for (std::size_t i = 0; i < cuts.unit_bytes; ++i) {
    unit = unit << 8 |
           static_cast<unsigned char>(text[offset + (cuts.big_endian ? i : cuts.unit_bytes - 1 - i)]);
  }
  return unit;
}

}  // namespace

std::size_t separator_at_start(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return is_separator(lead) ? 1 : 0;
  const CodePoint c = first_code_point(text);
  return c.valid && is_separator(c.value) ? c.size : 0;
}

std::size_t separator_at_end(std::string_view text) {
  if (!text.empty() && static_cast<unsigned char>(text.back()) < 0x80)
    return separator_at_start(text.substr(text.size() - 1));
  for (std::size_t size = 2; size <= std::min<std::size_t>(3, text.size()); ++size) {
    if (separator_at_start(text.substr(text.size() - size)) == size) return size;
  }
  return 0;
}

std::string_view trim_start(std::string_view text) {
  while (const std::size_t size = separator_at_start(text)) text.remove_prefix(size);
  return text;
}

std::string_view trim_end(std::string_view text) {
  while (const std::size_t size = separator_at_end(text)) text.remove_suffix(size);
  return text;
}

std::string_view take_word(std::string_view& text) {
  text = trim_start(text);
  std::size_t size = 0;
  while (size < text.size() && separator_at_start(text.substr(size)) == 0) ++size;
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(size);
  return word;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(),
                              std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

std::uint64_t line_at(std::string_view text, std::size_t offset) {
  std::uint64_t line = 1;
  for (std::size_t i = 0; i < offset; ++i) {
    if (text[i] == '\n' || (text[i] == '\r' && !text.substr(i).starts_with("\r\n"))) ++line;
  }
  return line;
}

std::size_t Cuts::operator()(std::string_view text, std::size_t from) const {
  std::size_t first = std::max<std::size_t>(divide_up(from, unit_bytes), 1) * unit_bytes;
  if (unit_bytes == 1 && (after == After::line_end || after == After::line_feed)) {
    // Lines can be long, and memchr() is fast.
    const std::string_view line = text.substr(0, text.find('\n', first - 1));
    first = std::max(first, std::min(line.find('\r', first - 1), line.size()));
  }
  for (std::size_t cut = first; cut + unit_bytes <= text.size(); cut += unit_bytes) {
    const char32_t last = unit_at(text, cut - unit_bytes, *this);
    if (last == '\n') return cut;
    if (after == After::line_feed || (last == '\r' && unit_at(text, cut, *this) == '\n')) continue;
    if (last == '\r') return cut;
    if (after == After::line_end) continue;
    if (last == ' ' || last == '\t') return cut;
    if (after == After::any_separator && separator_at_end(text.substr(0, cut)) != 0) return cut;
  }
  return std::string_view::npos;
}

}  // namespace lmprep
