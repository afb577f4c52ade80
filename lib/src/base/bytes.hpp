#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace lmprep {

static_assert(std::endian::native == std::endian::little, "the file formats are written from memory");

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

/// Reads a value from an address of any alignment.
template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Range>
std::string_view bytes_of(const Range& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

template <class Range>
std::span<char> writable_bytes_of(Range& values) {
  return {reinterpret_cast<char*>(values.data()), values.size() * sizeof(*values.data())};
}

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

/// The part that holds `position`, where part i is [starts[i], starts[i + 1]).
inline std::size_t part_holding(std::span<const std::uint64_t> starts, std::uint64_t position) {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts, position) - starts.begin()) - 1;
}

/// The number that all of `text` spells in decimal, if T holds it.
template <class T>
std::optional<T> parse_decimal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace lmprep
