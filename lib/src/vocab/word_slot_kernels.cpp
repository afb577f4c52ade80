// The hot loop of the main job. It is bound by its number of instructions, and by buckets that are not in
// the core's own caches. So words go in blocks, and each step is a loop of its own without a branch: what
// can be done for many words at once is then left to the compiler's vectors. While one block is probed, the
// buckets of the next are fetched, one for each probe, since a CPU drops prefetches that come in a burst.
#include "vocab/word_slots.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vocab/word_slot_kernels.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

#include "base/masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {
namespace {

constexpr std::size_t kBlockWords = 256;
static_assert(2 * kBlockWords <= kProbeSlack);

/// Four values for each word.
struct alignas(64) BlockKeys {
  std::array<std::uint32_t, 4 * kBlockWords> parts{};

  WordKey get(std::size_t word) const { return load<WordKey>(&parts[4 * word]); }
  void set(std::size_t word, WordKey key) { std::memcpy(&parts[4 * word], &key, sizeof key); }
};

HWY_INLINE void make_keys(const char* text, const std::uint32_t* edges, std::size_t words,
                          BlockKeys& HWY_RESTRICT keys) {
  alignas(64) std::array<std::uint32_t, kBlockWords> shape_offsets;
  for (std::size_t i = 0; i < words; ++i)
    shape_offsets[i] = std::min(edges[2 * i + 1] - edges[2 * i], kLongWord) * std::uint32_t{sizeof(KeyShape)};
  const auto* shapes = reinterpret_cast<const char*>(kKeyShapes.data());
#pragma GCC unroll 8
  for (std::size_t i = 0; i < words; ++i)
    keys.set(i,
             short_key(text + edges[2 * i], *reinterpret_cast<const KeyShape*>(shapes + shape_offsets[i])));
}

HWY_INLINE void find_buckets(const BlockKeys& keys, WordBuckets buckets,
                             std::uint32_t* HWY_RESTRICT offsets) {
  const std::uint32_t* parts = keys.parts.data();
  for (std::size_t i = 0; i < kBlockWords; ++i)
    offsets[i] = buckets.offset_of(parts[4 * i], parts[4 * i + 1], parts[4 * i + 2], parts[4 * i + 3]);
}

/// Leaves in `keys` how each differs from its slot's.
HWY_INLINE void probe(BlockKeys& keys, std::size_t words, WordBuckets buckets, const std::uint32_t* offsets,
                      std::uint32_t* ids) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < words; ++i) {
    __builtin_prefetch(&buckets.at(offsets[i + kBlockWords]), 0, 2);
    WordSlot& slot = buckets.at(offsets[i]).front();
    keys.set(i, keys.get(i) ^ slot.key);
    ids[i] = slot.id;
    ++slot.count;
  }
}

HWY_INLINE std::uint32_t* list_differing(const BlockKeys& differences, std::size_t words, std::uint32_t first,
                                         std::uint32_t* out) {
  alignas(64) std::array<std::uint32_t, kBlockWords> any;
  const std::uint32_t* parts = differences.parts.data();
  for (std::size_t i = 0; i < kBlockWords; ++i)
    any[i] = parts[4 * i] | parts[4 * i + 1] | parts[4 * i + 2] | parts[4 * i + 3];
  const hn::CappedTag<std::uint32_t, 16> d;
  for (std::uint32_t done = 0; done < words; done += 64) {
    std::uint64_t equal = 0;
    for (std::size_t at = 0; at < 64; at += hn::Lanes(d))
      equal |= bits_of(d, hn::Eq(hn::Load(d, &any[done + at]), hn::Zero(d))) << at;
    const std::uint64_t present = ~std::uint64_t{0} >> (64 - std::min<std::size_t>(words - done, 64));
    out = append_positions(present & ~equal, first + done, out);
  }
  return out;
}

}  // namespace

std::uint32_t* probe_first_slots(const char* text, std::span<const std::uint32_t> edges, WordBuckets buckets,
                                 std::uint32_t* offsets, std::uint32_t* ids, std::uint32_t* retries) {
  const std::size_t words = edges.size() / 2;
  std::array<BlockKeys, 2> keys;
  for (std::size_t next = 0; next < words + kBlockWords; next += kBlockWords) {
    const std::size_t block = next / kBlockWords;
    if (next < words) {
      make_keys(text, &edges[2 * next], std::min(kBlockWords, words - next), keys[block % 2]);
      find_buckets(keys[block % 2], buckets, offsets + next);
    }
    if (next == 0) continue;
    const auto first = static_cast<std::uint32_t>(next - kBlockWords);
    const std::size_t count = std::min(kBlockWords, words - first);
    BlockKeys& current = keys[(block - 1) % 2];
    probe(current, count, buckets, offsets + first, ids + first);
    retries = list_differing(current, count, first, retries);
  }
  return retries;
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/kernel_dispatch.hpp"

namespace lmprep {

ProbeFirstSlots first_slot_prober(Kernel kernel) { return LMPREP_DISPATCH(kernel, probe_first_slots); }

}  // namespace lmprep
#endif
