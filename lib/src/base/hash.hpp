#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace lmprep {

/// XXH3-64, tuned for a few bytes.
std::uint64_t hash_word(std::string_view word);

/// XXH3-64, tuned for kilobytes.
std::uint64_t hash_block(std::string_view bytes, std::uint64_t seed);

struct Hash128 {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 in the comparison that the compiler writes
  auto operator<=>(const Hash128&) const = default;
};

/// XXH3-128.
Hash128 hash_wide(std::string_view bytes, std::uint64_t seed);

}  // namespace lmprep
