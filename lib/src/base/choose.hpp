#pragma once

#include <bit>
#include <cstdint>

namespace lmprep {

/// `condition ? a : b` without a branch, for a condition that cannot be predicted. T takes eight bytes.
template <class T>
T choose(bool condition, T a, T b) {
  const std::uint64_t mask = -static_cast<std::uint64_t>(condition);
  return std::bit_cast<T>((std::bit_cast<std::uint64_t>(a) & mask) |
                          (std::bit_cast<std::uint64_t>(b) & ~mask));
}

}  // namespace lmprep
