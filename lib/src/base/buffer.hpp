#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/pages.hpp"

namespace lmprep {

/// Bytes past a Buffer's end that may be read and written, so that SIMD loops need no tail.
inline constexpr std::size_t kPadding = 128;

/// A padded vector of plain values that does not initialise them when it grows.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(pages_, other.pages_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() = default;

  T* data() { return pages_.as<T>(); }
  const T* data() const { return pages_.as<T>(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }
  const T& back() const { return data()[size_ - 1]; }

  void clear() { size_ = 0; }

  void reserve(std::size_t count) {
    const std::size_t bytes = count * sizeof(T) + kPadding;
    if (bytes <= pages_.size()) return;
    Pages larger(std::max(bytes, 2 * pages_.size()));
    if (size_ != 0) std::memcpy(larger.as<T>(), data(), size_ * sizeof(T));
    pages_ = std::move(larger);
  }

  void resize(std::size_t count) {
    reserve(count);
    size_ = count;
  }

  /// Adds `count` values for the caller to set.
  std::span<T> extend(std::size_t count) {
    resize(size_ + count);
    return {end() - count, count};
  }

  void push_back(T value) { extend(1)[0] = value; }
  void append(std::span<const T> values) { std::ranges::copy(values, extend(values.size()).begin()); }

 private:
  Pages pages_;
  std::size_t size_ = 0;
};

}  // namespace lmprep
