// A loader's index as plain arrays, which the ranks of a run can share as one mapped file.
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
  template <class Item>
  void add(Buffer<Item> items) {
    static_assert(alignof(Item) == alignof(std::uint32_t));
    const auto owned = std::make_shared<const Buffer<Item>>(std::move(items));
    add(bytes_of(*owned), owned);
  }
  void add(std::string_view bytes, std::shared_ptr<const void> owner) {
    arrays_.push_back(bytes);
    owners_.push_back(std::move(owner));
  }

  template <class Item>
  std::span<const Item> get(std::size_t number) const {
    const std::string_view bytes = arrays_.at(number);
    return {reinterpret_cast<const Item*>(bytes.data()), bytes.size() / sizeof(Item)};
  }
  const std::vector<std::string_view>& arrays() const { return arrays_; }

 private:
  std::vector<std::string_view> arrays_;
  std::vector<std::shared_ptr<const void>> owners_;
};

/// The arrays in the bytes of a cached file, or nothing if those are damaged or were stored for another key.
std::optional<std::vector<std::string_view>> parse_cached_tables(std::string_view file, std::uint64_t key);

/// The tables that `directory` holds for `key`, which must cover all that decides them. If there are none,
/// one process builds and stores them while the others wait.
Tables cached_tables(const std::string& directory, std::uint64_t key, const std::function<Tables()>& build,
                     const Warn& warn, const std::stop_token& stop);

}  // namespace lmprep
