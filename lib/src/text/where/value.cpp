#include "text/where/value.hpp"

#include <charconv>
#include <cmath>
#include <cstdint>

namespace lmprep {
namespace {

template <class Type>
std::optional<KeyValue::Number> read_whole_as(std::string_view text) {
  Type value = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, value);
  if (read.ptr != end || read.ec != std::errc()) return std::nullopt;
  return value;
}

/// For a number that no double holds: an infinity, or a zero.
std::optional<KeyValue::Number> read_out_of_range(std::string_view text) {
  double ignored = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, ignored);
  if (read.ptr != end || read.ec != std::errc::result_out_of_range) return std::nullopt;
  const std::size_t exponent = text.find_first_of("eE");
  const bool is_tiny = exponent != std::string_view::npos ? text[exponent + 1] == '-'
                                                          : text[text.find_first_not_of("-0")] == '.';
  const KeyValue::Number size = is_tiny ? 0 : HUGE_VALL;
  return text.starts_with('-') ? -size : size;
}

}  // namespace

std::optional<KeyValue::Number> read_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto number = read_whole_as<std::int64_t>(text)) return number;
  if (const auto number = read_whole_as<std::uint64_t>(text)) return number;
  if (const auto number = read_whole_as<double>(text)) return number;
  return read_out_of_range(text);
}

}  // namespace lmprep
