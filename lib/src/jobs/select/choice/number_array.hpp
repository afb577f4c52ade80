#pragma once

#include <cstdint>

#include "base/buffer.hpp"
#include "base/prefetch.hpp"

namespace lmprep {

/// A number for each row of a job, in four bytes, or in five where those are too few. They are not
/// initialised.
class NumberArray {
 public:
  static constexpr std::uint64_t kLimit = std::uint64_t{1} << 40;

  /// All numbers must be below `limit`, which is at most kLimit.
  NumberArray(std::uint64_t size, std::uint64_t limit)
      : low_(size), high_(bytes_each(limit) > 4 ? size : 0) {}

  static std::uint64_t bytes_each(std::uint64_t limit) { return limit > std::uint64_t{1} << 32 ? 5 : 4; }

  std::uint64_t size() const { return low_.size(); }
  std::uint64_t operator[](std::uint64_t i) const {
    return high_.empty() ? low_[i] : std::uint64_t{high_[i]} << 32 | low_[i];
  }
  void set(std::uint64_t i, std::uint64_t number) {
    low_[i] = static_cast<std::uint32_t>(number);
    if (!high_.empty()) high_[i] = static_cast<std::uint8_t>(number >> 32);
  }
  void prefetch(std::uint64_t i) const { prefetch_line(&low_[i]); }

 private:
  Buffer<std::uint32_t> low_;
  Buffer<std::uint8_t> high_;
};

}  // namespace lmprep
