#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "lmprep/options.hpp"

namespace lmprep {
namespace {

/// Nothing if the unit has no such suffix.
std::optional<double> factor_of_suffix(std::string suffix, Option::Unit unit) {
  for (char& c : suffix) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  const bool is_size = unit == Option::Unit::bytes;
  const std::size_t place = std::string_view(is_size ? "KMGT" : "KMBT").find(suffix[0]);
  const std::string rest = suffix.substr(1);
  const bool is_whole = rest.empty() || (is_size && (rest == "B" || rest == "IB"));
  if (place == std::string_view::npos || !is_whole) return std::nullopt;
  return std::pow(is_size ? 1024.0 : 1000.0, static_cast<double>(place + 1));
}

std::optional<std::uint64_t> quantity_in(std::string_view text, Option::Unit unit) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto read = [&](auto& number) {
    const auto result = std::from_chars(text.data(), text.data() + digits, number);
    return result.ec == std::errc{} && result.ptr == text.data() + digits;
  };

  if (digits == text.size()) {
    std::uint64_t exact = 0;
    return read(exact) ? std::optional(exact) : std::nullopt;
  }
  double number = 0;
  const auto factor = factor_of_suffix(std::string(text.substr(digits)), unit);
  if (!read(number) || !factor) return std::nullopt;
  const double product = std::round(number * *factor);
  if (product >= 0x1p64) return std::nullopt;
  return static_cast<std::uint64_t>(product);
}

}  // namespace

std::uint64_t parse_quantity(std::string_view flag, std::string_view text, Option::Unit unit) {
  if (unit == Option::Unit::none) return parse_number<std::uint64_t>(flag, text);
  if (const auto quantity = quantity_in(text, unit)) return *quantity;
  const char* kind = unit == Option::Unit::bytes ? "a whole number of bytes, or a size such as 128M or 2G"
                                                 : "a whole number, or one such as 500K, 100M or 10B";
  throw Error(ErrorKind::usage, fmt::format("{} takes {}, not '{}'", flag, kind, text));
}

}  // namespace lmprep
