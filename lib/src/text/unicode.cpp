#include "text/unicode.hpp"

#include <unicode/uniset.h>
#include <unicode/utf8.h>

#include <array>

#include "base/strings.hpp"
#include "text/icu.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

struct RecentChars {
  std::string_view category;
  std::string_view ranges;
};

constexpr std::array<RecentChars, 12> kRecentChars = {{
    {"Ll", "1C8A A7CD A7DB 10D70-10D85 1DF25-1DF2A"},
    {"Lm", "10D4E 10D6F 16D40-16D42 16D6B-16D6C 1E030-1E06D 1E4EB"},
    {"Lo",
     "105C0-105F3 10D4A-10D4D 10D4F 10EC2-10EC4 1123F-11240 11380-11389 1138B 1138E 11390-113B5 113B7 "
     "113D1 113D3 11BC0-11BE0 11F02 11F04-11F10 11F12-11F33 1342F 13441-13446 13460-143FA 16100-1611D "
     "16D43-16D6A 18CFF 1B132 1B155 1E4D0-1E4EA 1E5D0-1E5ED 1E5F0 2B739 2EBF0-2EE5D 31350-323AF"},
    {"Lu", "1C89 A7CB-A7CC A7DA A7DC 10D50-10D65"},
    {"Mc",
     "CF3 113B8-113BA 113C2 113C5 113C7-113CA 113CC-113CD 113CF 1171E 11F03 11F34-11F35 11F3E-11F3F "
     "11F41 1612A-1612C"},
    {"Mn",
     "897 ECE 10D69-10D6D 10EFC-10EFF 11241 113BB-113C0 113CE 113D0 113D2 113E1-113E2 11F00-11F01 "
     "11F36-11F3A 11F40 11F42 11F5A 13440 13447-13455 1611E-16129 1612D-1612F 1E08F 1E4EC-1E4EF "
     "1E5EE-1E5EF"},
    {"Nd",
     "10D40-10D49 116D0-116E3 11BF0-11BF9 11F50-11F59 16130-16139 16D70-16D79 1CCF0-1CCF9 1E4F0-1E4F9 "
     "1E5F1-1E5FA"},
    {"No", "1D2C0-1D2D3"},
    {"Pd", "10D6E"},
    {"Po", "1B4E-1B4F 1B7F 113D4-113D5 113D7-113D8 11B00-11B09 11BE1 11F43-11F4F 16D6D-16D6F 1E5FF"},
    {"Sm", "10D8E-10D8F"},
    {"So",
     "2427-2429 2FFC-2FFF 31E4-31E5 31EF 1CC00-1CCEF 1CD00-1CEB3 1F6DC 1F774-1F776 1F77B-1F77F 1F7D9 "
     "1F8B2-1F8BB 1F8C0-1F8C1 1FA75-1FA77 1FA87-1FA89 1FA8F 1FAAD-1FAAF 1FABB-1FABF 1FAC6 1FACE-1FACF "
     "1FADA-1FADC 1FADF 1FAE8-1FAE9 1FAF7-1FAF8 1FBCB-1FBEF"},
}};

std::vector<CharKind> list_char_kinds() {
  std::vector<CharKind> kinds(UCHAR_MAX_VALUE + 1);
  const auto assign = [&](CharRange range, CharKind kind) {
    std::fill(&kinds[range.first], &kinds[range.last] + 1, kind);
  };
  const auto assign_set = [&](const char16_t* pattern, CharKind kind) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::UnicodeSet set(icu::UnicodeString(pattern), status);
    check_icu(status);
    for (std::int32_t i = 0; i < set.getRangeCount(); ++i)
      assign({static_cast<char32_t>(set.getRangeStart(i)), static_cast<char32_t>(set.getRangeEnd(i))}, kind);
  };
  assign_set(u"[[:L:]&[:age=14.0:]]", CharKind::letter);
  assign_set(u"[[:N:]&[:age=14.0:]]", CharKind::number);
  assign_set(u"[:White_Space:]", CharKind::space);
  for (const CharRange range : recent_chars("L")) assign(range, CharKind::letter);
  for (const CharRange range : recent_chars("N")) assign(range, CharKind::number);
  assign({0x11DE0, 0x11DE9}, CharKind::new_number);
  assign({0x16FF4, 0x16FF6}, CharKind::new_number);
  return kinds;
}

bool is_information_separator(char c) { return c >= 0x1C && c <= 0x1F; }

}  // namespace

const CharKind* char_kinds() {
  static const std::vector<CharKind> kinds = list_char_kinds();
  return kinds.data();
}

std::vector<CharRange> recent_chars(std::string_view category) {
  const auto hex = [](const std::string& digits) {
    return static_cast<char32_t>(std::stoul(digits, nullptr, 16));
  };
  std::vector<CharRange> ranges;
  for (const RecentChars& recent : kRecentChars) {
    if (!recent.category.starts_with(category)) continue;
    for (const std::string& range : split_at(recent.ranges, ' ')) {
      const std::vector<std::string> bounds = split_at(range, '-');
      ranges.push_back({hex(bounds.front()), hex(bounds.back())});
    }
  }
  return ranges;
}

void append_utf8(char32_t c, std::string& out) {
  std::array<char, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, c);
  out.append(bytes.data(), size);
}

std::size_t space_at_start(std::string_view text) {
  return text.empty() || is_information_separator(text.front()) ? 0 : separator_at_start(text);
}

std::size_t space_at_end(std::string_view text) {
  return text.empty() || is_information_separator(text.back()) ? 0 : separator_at_end(text);
}

}  // namespace lmprep
