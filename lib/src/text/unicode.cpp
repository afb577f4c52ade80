#include "text/unicode.hpp"

#include <unicode/uchar.h>
#include <unicode/uniset.h>
#include <unicode/utf8.h>

#include <array>
#include <cctype>

#include "base/pages.hpp"
#include "base/strings.hpp"
#include "text/icu.hpp"
#include "text/separators.hpp"

namespace lmprep {
namespace {

struct NamedChars {
  std::string_view name;
  std::string_view ranges;
};

constexpr std::array<NamedChars, 12> kRecentChars = {{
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

constexpr std::array<NamedChars, 4> kScripts = {{
    {"Han",
     "2E80-2E99 2E9B-2EF3 2F00-2FD5 3005 3007 3021-3029 3038-303B 3400-4DBF 4E00-9FFF F900-FA6D FA70-FAD9 "
     "16FE2-16FE3 16FF0-16FF1 20000-2A6DF 2A700-2B739 2B740-2B81D 2B820-2CEA1 2CEB0-2EBE0 2EBF0-2EE5D "
     "2F800-2FA1D 30000-3134A 31350-323AF"},
    {"Hangul",
     "1100-11FF 302E-302F 3131-318E 3200-321E 3260-327E A960-A97C AC00-D7A3 D7B0-D7C6 D7CB-D7FB FFA0-FFBE "
     "FFC2-FFC7 FFCA-FFCF FFD2-FFD7 FFDA-FFDC"},
    {"Hiragana", "3041-3096 309D-309F 1B001-1B11F 1B132 1B150-1B152 1F200"},
    {"Katakana",
     "30A1-30FA 30FD-30FF 31F0-31FF 32D0-32FE 3300-3357 FF66-FF6F FF71-FF9D 1AFF0-1AFF3 1AFF5-1AFFB "
     "1AFFD-1AFFE 1B000 1B120-1B122 1B155 1B164-1B167"},
}};

void append_ranges(const NamedChars& chars, std::vector<CharRange>& ranges) {
  const auto hex = [](const std::string& digits) {
    return static_cast<char32_t>(std::stoul(digits, nullptr, 16));
  };
  for (const std::string& range : split_at(chars.ranges, ' ')) {
    const std::vector<std::string> bounds = split_at(range, '-');
    ranges.push_back({hex(bounds.front()), hex(bounds.back())});
  }
}

CharKind kind_of_category(UCharCategory category) {
  const std::uint32_t mask = U_MASK(category);
  if ((mask & (U_GC_LU_MASK | U_GC_LT_MASK)) != 0) return CharKind::upper;
  if ((mask & U_GC_LL_MASK) != 0) return CharKind::lower;
  if ((mask & U_GC_L_MASK) != 0) return CharKind::caseless;
  if ((mask & U_GC_N_MASK) != 0) return CharKind::number;
  if ((mask & U_GC_Z_MASK) != 0) return CharKind::space;
  if ((mask & U_GC_M_MASK) != 0) return CharKind::combining;
  return (mask & (U_GC_P_MASK | U_GC_S_MASK)) != 0 ? CharKind::sign : CharKind::other;
}

Pages list_char_kinds() {
  Pages memory(UCHAR_MAX_VALUE + 1);
  const auto assign = [&](CharRange range, CharKind kind) {
    std::fill(memory.as<CharKind>() + range.first, memory.as<CharKind>() + range.last + 1, kind);
  };
  const auto assign_category = [](const void* kinds, UChar32 first, UChar32 end, UCharCategory category) {
    auto* table = static_cast<const Pages*>(kinds)->as<CharKind>();
    const CharKind kind = kind_of_category(category);
    if (kind != CharKind::other) std::fill(table + first, table + end, kind);
    return UBool{1};
  };
  u_enumCharTypes(assign_category, &memory);

  UVersionInfo version{};
  u_getUnicodeVersion(version);
  if (version[0] > 16) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::UnicodeSet later(icu::UnicodeString(u"[:^age=16.0:]"), status);
    check_icu(status);
    for (std::int32_t i = 0; i < later.getRangeCount(); ++i) {
      assign({static_cast<char32_t>(later.getRangeStart(i)), static_cast<char32_t>(later.getRangeEnd(i))},
             CharKind::other);
    }
    assign({0x295, 0x295}, CharKind::lower);  // it has lost its case since
  }
  using enum CharKind;
  for (const auto& [category, kind] : {std::pair("L", caseless),
                                       {"Lu", upper},
                                       {"Ll", lower},
                                       {"N", number},
                                       {"M", combining},
                                       {"P", sign},
                                       {"S", sign}}) {
    for (const CharRange range : recent_chars(category)) assign(range, kind);
  }
  assign({'\t', '\r'}, space);
  assign({0x85, 0x85}, space);
  assign({0x11DE0, 0x11DE9}, new_number);
  assign({0x16FF4, 0x16FF6}, new_number);
  return memory;
}

/// Whether the character is of one of these categories today, and was there in that version of Unicode.
bool is_old_char_of(char32_t c, std::uint32_t categories, int version) {
  if ((U_GET_GC_MASK(static_cast<UChar32>(c)) & categories) == 0) return false;
  UVersionInfo age{};
  u_charAge(static_cast<UChar32>(c), age);
  return age[0] <= version;
}

struct RecentCapitals {
  CharRange capitals;
  char32_t first_lower;
};

/// Those of Unicode 16 and 17.
constexpr std::array<RecentCapitals, 10> kRecentCapitals = {{{{0x1C89, 0x1C89}, 0x1C8A},
                                                             {{0xA7CB, 0xA7CB}, 0x264},
                                                             {{0xA7CC, 0xA7CC}, 0xA7CD},
                                                             {{0xA7CE, 0xA7CE}, 0xA7CF},
                                                             {{0xA7D2, 0xA7D2}, 0xA7D3},
                                                             {{0xA7D4, 0xA7D4}, 0xA7D5},
                                                             {{0xA7DA, 0xA7DA}, 0xA7DB},
                                                             {{0xA7DC, 0xA7DC}, 0x19B},
                                                             {{0x10D50, 0x10D65}, 0x10D70},
                                                             {{0x16EA0, 0x16EB8}, 0x16EBB}}};

bool is_information_separator(char c) { return c >= 0x1C && c <= 0x1F; }

}  // namespace

const CharKind* char_kinds() {
  static const Pages kinds = list_char_kinds();
  return kinds.as<CharKind>();
}

bool is_word_char(char32_t c) {
  const CharKind kind = char_kinds()[c];
  if (is_letter(kind) || kind == CharKind::combining || c == 0x200C || c == 0x200D) return true;
  const auto code = static_cast<UChar32>(c);
  if (kind == CharKind::number) return u_charType(code) != U_OTHER_NUMBER;
  return kind == CharKind::sign &&
         (u_charType(code) == U_CONNECTOR_PUNCTUATION || u_isUAlphabetic(code) != 0);
}

// The characters that these name have changed their category since.
bool is_bert_punctuation(char32_t c) {
  if (c < 0x80) return std::ispunct(static_cast<int>(c)) != 0;
  return c == 0x166D || c == 0x111C9 || is_old_char_of(c, U_GC_P_MASK, 8);
}

bool is_bert_control(char32_t c) { return is_old_char_of(c, U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK, 8); }

bool is_bert_accent(char32_t c) {
  if (c == 0x1885 || c == 0x1886 || c == 0xA9BD || c == 0x111C9) return false;
  return c == 0x1734 || c == 0x1171E || is_old_char_of(c, U_GC_MN_MASK, 8);
}

bool is_old_combining_mark(char32_t c) {
  return c == 0x1CF2 || c == 0x1CF3 || (c != 0x111C9 && is_old_char_of(c, U_GC_M_MASK, 9));
}

void append_lower_case(char32_t c, std::string& out) {
  if (c == 0x130) {  // the one whose lower case is two characters
    out += "i\u0307";
    return;
  }
  for (const RecentCapitals& recent : kRecentCapitals) {
    if (c < recent.capitals.first) break;
    if (c <= recent.capitals.last) return append_utf8(recent.first_lower + (c - recent.capitals.first), out);
  }
  append_utf8(static_cast<char32_t>(u_tolower(static_cast<UChar32>(c))), out);
}

std::vector<CharRange> recent_chars(std::string_view category) {
  std::vector<CharRange> ranges;
  for (const NamedChars& recent : kRecentChars) {
    if (recent.name.starts_with(category)) append_ranges(recent, ranges);
  }
  return ranges;
}

std::vector<CharRange> chars_of_script(std::string_view name) {
  std::vector<CharRange> ranges;
  for (const NamedChars& script : kScripts) {
    if (script.name == name) append_ranges(script, ranges);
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
