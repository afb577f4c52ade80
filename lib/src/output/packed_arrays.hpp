// Several arrays of plain values as one run of bytes, for scratch data that the same build reads again.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/bytes.hpp"

namespace lmprep {

/// Each array is its size in bytes, and then those bytes, padded to a multiple of eight.
template <class... Arrays>
std::string pack_arrays(const Arrays&... arrays) {
  std::string packed;
  packed.reserve(((bytes_of(arrays).size() + 16) + ...));
  for (const std::string_view bytes : {bytes_of(arrays)...}) {
    const std::uint64_t size = bytes.size();
    packed.append(bytes_of(std::span(&size, 1))).append(bytes).append(-size % 8, '\0');
  }
  return packed;
}

/// Takes the arrays in the order in which they were packed. They must have passed a checksum if they were in
/// a file that others can reach.
template <class... Arrays>
void unpack_arrays(std::string_view packed, Arrays&... arrays) {
  const auto take = [&](auto& array) {
    using Value = typename std::remove_reference_t<decltype(array)>::value_type;
    static_assert(std::is_trivially_copyable_v<Value>);
    const auto size = load<std::uint64_t>(packed.data());
    array.resize(size / sizeof(Value));
    if (size != 0) packed.copy(writable_bytes_of(array).data(), size, sizeof size);
    packed.remove_prefix(sizeof size + size + -size % 8);
  };
  (take(arrays), ...);
}

}  // namespace lmprep
