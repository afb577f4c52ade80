// An index as plain arrays, which the ranks of a run can share as one mapped file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "base/require.hpp"

namespace lmprep {

/// Read-only arrays, in memory or in a mapped file. Their items consist of 32-bit numbers. Copies are cheap.
class Tables {
 public:
  /// Takes over a Buffer, a vector or an array.
  template <class Items>
  void add(Items items) {
    static_assert(sizeof(*items.data()) % sizeof(std::uint32_t) == 0);
    const auto owned = std::make_shared<const Items>(std::move(items));
    add(bytes_of(*owned), owned);
  }
  /// Adds an array of `other`, or its first `bytes`, without a copy.
  void share(const Tables& other, std::size_t number, std::size_t bytes = std::string_view::npos) {
    add(other.arrays_.at(number).substr(0, bytes), other.owners_[number]);
  }
  void add(std::string_view bytes, std::shared_ptr<const void> owner) {
    arrays_.push_back(bytes);
    owners_.push_back(std::move(owner));
  }

  template <class Item>
  std::span<const Item> get(std::size_t number) const {
    static_assert(alignof(Item) == alignof(std::uint32_t));
    const std::string_view bytes = arrays_.at(number);
    return {reinterpret_cast<const Item*>(bytes.data()), bytes.size() / sizeof(Item)};
  }
  /// A copy of an array's item, which may hold wider numbers.
  template <class Item>
  Item record(std::size_t number, std::size_t item = 0) const {
    return load<Item>(arrays_.at(number).data() + item * sizeof(Item));
  }
  const std::vector<std::string_view>& arrays() const { return arrays_; }

 private:
  std::vector<std::string_view> arrays_;
  std::vector<std::shared_ptr<const void>> owners_;
};

/// The arrays in the bytes of a cached file, or nothing if those are damaged or were stored for another key.
std::optional<std::vector<std::string_view>> parse_cached_tables(std::string_view file, std::uint64_t key);

/// A directory in which processes share their tables. Without one, each builds its own.
struct TableCache {
  std::string directory = {};
  Warn warn = {};
  std::stop_token stop = {};

  /// The tables of this `kind`, which begins their file's name. `key` must cover all that decides them, and
  /// is not called without a directory. If there are none yet, one process builds them while the others wait.
  Tables get(std::string_view kind, const std::function<std::uint64_t()>& key,
             const std::function<Tables()>& build) const;
};

}  // namespace lmprep
