#include "text/encoding.hpp"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

using namespace std::string_view_literals;
using Converter = std::unique_ptr<UConverter, void (*)(UConverter*)>;

/// To ICU these names mean IBM's tables, which misread the files that Windows and Python write under them.
const char* usual_meaning(const std::string& name) {
  for (const auto& [given, meant] : {std::pair("cp949", "windows-949"),
                                     {"euc-kr", "windows-949"},
                                     {"cp950", "windows-950"},
                                     {"cp874", "windows-874"}}) {
    if (ucnv_compareNames(name.c_str(), given) == 0) return meant;
  }
  return name.c_str();
}

Converter open_converter(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  Converter converter(ucnv_open(usual_meaning(name), &status), ucnv_close);
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  if (U_FAILURE(status) != 0) {
    throw Error(
        ErrorKind::usage,
        fmt::format("ICU knows no encoding '{}'; --encoding takes names such as latin1, windows-1251, "
                    "shift_jis, gb18030 and utf-16le",
                    name));
  }
  return converter;
}

Encoding wide_encoding(std::size_t unit_bytes, bool big_endian, bool marked) {
  return {fmt::format("UTF-{}{}", 8 * unit_bytes, big_endian ? "BE" : "LE"), marked ? unit_bytes : 0,
          Cuts{Cuts::After::ascii_separator, unit_bytes, big_endian}};
}

/// Whether mostly-ASCII text without a mark is big-endian UTF-16, little-endian, or neither.
std::optional<bool> unmarked_utf16_is_big_endian(std::string_view head) {
  head = head.substr(0, kKiB);
  std::array<std::size_t, 2> nuls{};
  for (std::size_t i = 0; i < head.size(); ++i) nuls[i % 2] += head[i] == '\0' ? 1 : 0;
  for (const std::size_t parity : {0, 1}) {
    const std::size_t offsets = (head.size() + 1 - parity) / 2;
    if (head.size() >= 16 && 10 * nuls[parity] >= 9 * offsets && nuls[1 - parity] == 0) return parity == 0;
  }
  return std::nullopt;
}

bool is_utf32(std::string_view head, bool big_endian) {
  for (; head.size() >= 4; head.remove_prefix(4)) {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < 4; ++i)
      unit = unit << 8 | static_cast<unsigned char>(head[big_endian ? i : 3 - i]);
    if (unit > 0x10FFFF) return false;
  }
  return true;
}

/// The byte order in which alone the text is valid, if there is one.
std::optional<bool> unmarked_utf32_is_big_endian(std::string_view head) {
  const bool big_endian = is_utf32(head, true);
  return big_endian != is_utf32(head, false) ? std::optional(big_endian) : std::nullopt;
}

/// For a name such as utf-16 or ucs-4, which leaves the byte order to a mark that the file lacks.
Encoding unmarked_wide_encoding(std::string_view head, std::size_t unit_bytes) {
  const bool is_utf16 = unit_bytes == 2;
  const auto shown = is_utf16 ? unmarked_utf16_is_big_endian(head) : unmarked_utf32_is_big_endian(head);
  if (shown || head.empty()) return wide_encoding(unit_bytes, shown.value_or(false), false);
  throw Error(ErrorKind::data,
              fmt::format("there is no byte-order mark, and the text does not show its byte order; pass "
                          "--encoding utf-{0}le or utf-{0}be",
                          8 * unit_bytes));
}

/// Whether most spaces and LFs form a 16-bit unit with a NUL. Such text can well be valid UTF-8.
bool has_wide_separators(std::string_view head) {
  const auto is_separator = [](char c) { return c == ' ' || c == '\n'; };
  std::array<std::ptrdiff_t, 2> beside_nul{};
  for (std::size_t i = 0; i < head.size() / 2 * 2; ++i) {
    if (is_separator(head[i]) && head[i ^ 1] == '\0') ++beside_nul[i % 2];
  }
  return 2 * std::ranges::max(beside_nul) > std::ranges::count_if(head, is_separator);
}

// No multi-byte encoding without shift states uses these bytes inside a character. EBCDIC gives
// them other meanings.
bool keeps_ascii_separators(const std::string& name) {
  Buffer<char> converted;
  Transcoder(name).convert(" \t\r\n", true, converted);
  return bytes_of(converted) == " \t\r\n";
}

Encoding declared_encoding(std::string_view head, const std::string& name) {
  switch (const UConverterType type = ucnv_getType(open_converter(name).get())) {
    case UCNV_UTF8:
      return {};
    case UCNV_UTF16:
      return unmarked_wide_encoding(head, 2);
    case UCNV_UTF16_BigEndian:
    case UCNV_UTF16_LittleEndian:
      return wide_encoding(2, type == UCNV_UTF16_BigEndian, false);
    case UCNV_UTF32:
      return unmarked_wide_encoding(head, 4);
    case UCNV_UTF32_BigEndian:
    case UCNV_UTF32_LittleEndian:
      return wide_encoding(4, type == UCNV_UTF32_BigEndian, false);
    case UCNV_SBCS:
    case UCNV_MBCS:
    case UCNV_LATIN_1:
    case UCNV_US_ASCII:
      if (keeps_ascii_separators(name)) return {name, 0, Cuts{Cuts::After::ascii_separator}};
      [[fallthrough]];
    default:
      return {name, 0, std::nullopt};
  }
}

// A lone surrogate comes out as three bytes that are not UTF-8, and is caught later with the rest.
void append_units_as_utf8(std::span<const char16_t> units, Buffer<char>& out) {
  out.reserve(out.size() + 3 * units.size());
  auto* bytes = reinterpret_cast<std::uint8_t*>(out.end());
  std::size_t written = 0;
  for (std::size_t read = 0; read < units.size();) {
    UChar32 c = 0;
    U16_NEXT(units.data(), read, units.size(), c);
    U8_APPEND_UNSAFE(bytes, written, c);
  }
  out.extend(written);
}

}  // namespace

void check_encoding_name(const std::string& name) {
  if (!name.empty()) open_converter(name);
}

Encoding detect_encoding(std::string_view head, const std::string& declared, bool as_fairseq) {
  if (head.starts_with("\xEF\xBB\xBF")) return {"", as_fairseq ? 0U : 3U};
  if (head.starts_with("\xFF\xFE\0\0"sv)) return wide_encoding(4, false, true);
  if (head.starts_with("\0\0\xFE\xFF"sv)) return wide_encoding(4, true, true);
  if (head.starts_with("\xFF\xFE")) return wide_encoding(2, false, true);
  if (head.starts_with("\xFE\xFF")) return wide_encoding(2, true, true);
  if (!declared.empty()) return declared_encoding(head, declared);
  if (head.find('\0') == std::string_view::npos) return {};
  if (const auto big_endian = unmarked_utf16_is_big_endian(head); big_endian && !as_fairseq) {
    throw Error(ErrorKind::data,
                fmt::format("this looks like UTF-16 without a byte-order mark; pass --encoding utf-16{}",
                            *big_endian ? "be" : "le"));
  }
  if (as_fairseq || !has_wide_separators(head)) return {};
  throw Error(ErrorKind::data,
              "this has NULs as UTF-16 or UTF-32 without a byte-order mark does; pass --encoding with "
              "utf-16le, utf-16be, utf-32le, utf-32be or utf-8");
}

Transcoder::Transcoder(const std::string& name) : converter_(open_converter(name)) {}

void Transcoder::convert(std::string_view bytes, bool last, Buffer<char>& out) {
  constexpr std::size_t kUnitsAtOnce = 8 * kKiB;
  const char* source = bytes.empty() ? "" : bytes.data();
  const char* const source_end = source + bytes.size();
  for (UErrorCode status = U_BUFFER_OVERFLOW_ERROR; U_FAILURE(status) != 0;) {
    status = U_ZERO_ERROR;
    char16_t* target = units_.extend(kUnitsAtOnce).data();
    ucnv_toUnicode(converter_.get(), &target, units_.end(), &source, source_end, nullptr, last ? 1 : 0,
                   &status);
    const bool invalid = U_FAILURE(status) != 0 && status != U_BUFFER_OVERFLOW_ERROR;
    const bool more_follows = status == U_BUFFER_OVERFLOW_ERROR || (!invalid && !last);
    // The first half of a surrogate pair waits for the second.
    const bool hold_back = more_follows && target != units_.data() && U16_IS_LEAD(target[-1]);
    append_units_as_utf8({units_.data(), target - (hold_back ? 1 : 0)}, out);
    if (hold_back) units_[0] = target[-1];
    units_.resize(hold_back ? 1 : 0);
    if (invalid) out.push_back('\xFF');
  }
}

}  // namespace lmprep
