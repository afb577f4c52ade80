#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "base/bytes.hpp"

namespace lmprep {

/// Runs `body(0)` to `body(count - 1)`, perhaps at once. It lets the lower layers split their
/// loops without knowing who runs them.
using ParallelFor = std::function<void(std::size_t count, const std::function<void(std::size_t)>& body)>;

inline void serial_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  for (std::size_t i = 0; i < count; ++i) body(i);
}

/// [0, total) in pieces of one size.
struct Slices {
  std::size_t total;
  std::size_t each;

  std::size_t count() const { return divide_up(total, each); }
  std::size_t begin(std::size_t slice) const { return slice * each; }
  std::size_t end(std::size_t slice) const { return std::min(total, (slice + 1) * each); }
  std::size_t size(std::size_t slice) const { return end(slice) - begin(slice); }
};

}  // namespace lmprep
