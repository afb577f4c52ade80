#pragma once

#include <atomic>
#include <cstdint>

namespace lmprep {

/// The memory that all spills of a job may fill together. Thread-safe.
class SpillRoom {
 public:
  explicit SpillRoom(std::uint64_t bytes) : left_(bytes) {}

  /// Takes all of it or nothing.
  bool take(std::uint64_t bytes) {
    std::uint64_t left = left_;
    while (left >= bytes) {
      if (left_.compare_exchange_weak(left, left - bytes)) return true;
    }
    return false;
  }
  void give_back(std::uint64_t bytes) { left_ += bytes; }

 private:
  std::atomic<std::uint64_t> left_;
};

}  // namespace lmprep
