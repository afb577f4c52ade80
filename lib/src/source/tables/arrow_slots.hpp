// Single values of Arrow's arrays. A `slot` is an index with the array's offset added.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"
#include "io/arrow/c_data.hpp"

namespace lmprep {

template <class T>
T value_in(const ArrowArray& array, int buffer, std::int64_t slot) {
  return load<T>(static_cast<const char*>(array.buffers[buffer]) +
                 slot * static_cast<std::int64_t>(sizeof(T)));
}

inline bool is_null_slot(const ArrowArray& array, std::int64_t slot) {
  if (array.null_count == 0 || array.buffers[0] == nullptr) return false;
  return (value_in<std::uint8_t>(array, 0, slot / 8) >> (slot % 8) & 1) == 0;
}

struct SlotExtent {
  std::int64_t begin;
  std::int64_t end;
};

template <class Offset>
SlotExtent extent_of_slot(const ArrowArray& array, std::int64_t slot) {
  return {value_in<Offset>(array, 1, slot), value_in<Offset>(array, 1, slot + 1)};
}

/// A list view has a size for each slot, where a list has the next slot's offset.
template <class Offset>
SlotExtent extent_of_view(const ArrowArray& array, std::int64_t slot) {
  const auto begin = static_cast<std::int64_t>(value_in<Offset>(array, 1, slot));
  return {begin, begin + value_in<Offset>(array, 2, slot)};
}

inline std::string_view string_in(const void* buffer, SlotExtent extent) {
  if (extent.begin == extent.end) return "";  // there may be no buffer at all
  return {static_cast<const char*>(buffer) + extent.begin,
          static_cast<std::size_t>(extent.end - extent.begin)};
}

// A view is four 32-bit words: the length, and then either up to 12 bytes, or a prefix, a buffer and an
// offset.
inline std::string_view viewed_string(const ArrowArray& array, std::int64_t slot) {
  const auto word = [&](int number) -> std::int64_t {
    return value_in<std::int32_t>(array, 1, 4 * slot + number);
  };
  const std::int64_t length = word(0);
  if (length <= 12) return string_in(array.buffers[1], {16 * slot + 4, 16 * slot + 4 + length});
  return string_in(array.buffers[2 + word(2)], {word(3), word(3) + length});
}

// A code is never negative, so a signed one can be read as unsigned.
inline std::int64_t code_in(const ArrowArray& array, char format, std::int64_t slot) {
  if (format == 'c' || format == 'C') return value_in<std::uint8_t>(array, 1, slot);
  if (format == 's' || format == 'S') return value_in<std::uint16_t>(array, 1, slot);
  if (format == 'i' || format == 'I') return value_in<std::uint32_t>(array, 1, slot);
  return value_in<std::int64_t>(array, 1, slot);
}

}  // namespace lmprep
