#pragma once

#include <algorithm>
#include <vector>

#include "base/bytes.hpp"
#include "base/pages.hpp"

namespace lmprep {

/// Hands out bytes that stay in place until the arena dies. For one thread at a time.
class Arena {
 public:
  /// The result is as aligned as all the sizes asked for so far.
  char* allocate(std::size_t bytes) {
    if (blocks_.empty() || used_ + bytes > blocks_.back().size()) {
      const std::size_t next = blocks_.empty() ? 4 * kKiB : std::min(4 * blocks_.back().size(), 8 * kMiB);
      blocks_.emplace_back(std::max(bytes, next));
      used_ = 0;
    }
    used_ += bytes;
    return blocks_.back().as<char>() + used_ - bytes;
  }

 private:
  std::vector<Pages> blocks_;
  std::size_t used_ = 0;
};

}  // namespace lmprep
