// xxHash chooses its vectors when it is compiled, so this file alone is compiled for AVX2. It must include
// nothing whose inline functions the linker could share with other files.
#include <cstddef>
#include <cstdint>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lmprep {

std::uint64_t hash_block_with_avx2(const char* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace lmprep
