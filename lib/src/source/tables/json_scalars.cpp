#include "source/tables/json_scalars.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

#include "base/strings.hpp"
#include "lmprep/error.hpp"
#include "source/tables/arrow_slots.hpp"
#include "text/json_string.hpp"
#include "text/json_syntax.hpp"

namespace lmprep {
namespace {

/// Of a number in words of 32 bits, with the lowest first.
std::string digits_of(std::vector<std::uint32_t> words) {
  std::string digits;
  do {
    std::uint64_t rest = 0;
    for (auto word = words.rbegin(); word != words.rend(); ++word) {
      rest = rest << 32 | *word;
      *word = static_cast<std::uint32_t>(rest / 10);
      rest %= 10;
    }
    digits.insert(digits.begin(), static_cast<char>('0' + rest));
  } while (std::ranges::max(words) != 0);
  return digits;
}

void negate_words(std::vector<std::uint32_t>& words) {
  bool carries = true;
  for (std::uint32_t& word : words) {
    word = ~word + (carries ? 1 : 0);
    carries = carries && word == 0;
  }
}

/// Rounds down, and leaves the rest in `number`.
std::int64_t take_whole(std::int64_t& number, std::int64_t unit) {
  const std::int64_t whole = number / unit - (number % unit < 0 ? 1 : 0);
  number = (number % unit + unit) % unit;
  return whole;
}

std::string spell_day(std::int64_t days_since_1970) {
  constexpr std::int64_t kFirstDay = -719'162;  // of the year 1
  constexpr std::int64_t kLastDay = 2'932'896;  // of the year 9999
  if (days_since_1970 < kFirstDay || days_since_1970 > kLastDay)
    throw Error(ErrorKind::data, "a date that is to be kept lies outside the years 1 to 9999");
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(days_since_1970))};
  return fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
}

}  // namespace

// A sign, 5 bits of exponent and 10 of fraction.
double from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -size : size;
}

void append_decimal(std::string_view format, const ArrowArray& array, std::int64_t slot, std::string& out) {
  const std::vector<std::string> parts = split_at(format, ',');  // the precision, the scale, and the bits
  const int scale = std::stoi(parts.at(1));
  const std::int64_t count = (parts.size() > 2 ? std::stoi(parts[2]) : 128) / 32;
  std::vector<std::uint32_t> words;
  for (std::int64_t word = 0; word < count; ++word)
    words.push_back(value_in<std::uint32_t>(array, 1, slot * count + word));
  if (words.back() > INT32_MAX) {
    out += '-';
    negate_words(words);
  }
  const std::string digits = digits_of(words);
  const auto whole_digits = static_cast<std::int64_t>(digits.size()) - scale;
  if (scale <= 0 || whole_digits <= 0) {
    out += scale == 0 ? digits : fmt::format("{}e{}", digits, -std::int64_t{scale});
    return;
  }
  out += std::string(digits).insert(static_cast<std::size_t>(whole_digits), ".");
}

// The formats are tdD, tdm, and ts with a unit, a colon and perhaps a zone.
void append_date(std::string_view format, const ArrowArray& array, std::int64_t slot, std::string& out) {
  constexpr std::int64_t kSecondsInDay = 86'400;
  if (format == "tdD") return append_json_string(spell_day(value_in<std::int32_t>(array, 1, slot)), out);
  const std::size_t decimals = 3 * std::string_view("smun").find(format[2]);
  auto fraction = value_in<std::int64_t>(array, 1, slot);
  std::int64_t seconds = take_whole(fraction, std::llround(std::pow(10, decimals)));
  std::string text = spell_day(take_whole(seconds, kSecondsInDay));
  if (format.starts_with("ts")) {
    text += fmt::format("T{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (fraction != 0) text += fmt::format(".{:0{}}", fraction, decimals);
    if (!format.ends_with(':')) text += 'Z';
  }
  append_json_string(text, out);
}

void append_cell(std::string_view text, std::string& out) {
  if (text.empty()) {
    out += "null";
  } else if (text == "true" || text == "True" || text == "TRUE") {
    out += "true";
  } else if (text == "false" || text == "False" || text == "FALSE") {
    out += "false";
  } else if (is_json_number(text)) {
    out += text;
  } else {
    append_json_string(text, out);
  }
}

}  // namespace lmprep
