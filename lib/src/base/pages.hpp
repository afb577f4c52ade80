#pragma once

#include <cstddef>
#include <utility>

namespace lmprep {

/// Zeroed memory that starts on a cache line. Large blocks come straight from the kernel, in huge
/// pages where it has them, cost nothing until touched, and go back to it when freed.
class Pages {
 public:
  Pages() = default;
  explicit Pages(std::size_t bytes);
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pages();

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }
  std::size_t size() const { return size_; }

  /// Gives up the memory but not its addresses: readers go on seeing the old content, or zeros.
  void discard();

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace lmprep
