#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lmprep {

/// In hash_avx2_kernels.cpp.
std::uint64_t hash_block_with_avx2(const char* bytes, std::size_t size, std::uint64_t seed);

std::uint64_t hash_word(std::string_view word) { return XXH3_64bits(word.data(), word.size()); }

std::uint64_t hash_block(std::string_view bytes, std::uint64_t seed) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return hash_block_with_avx2(bytes.data(), bytes.size(), seed);
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Hash128 hash_wide(std::string_view bytes, std::uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.low64, hash.high64};
}

}  // namespace lmprep
