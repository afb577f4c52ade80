// From SIMD comparisons to 64-bit masks, and from those to positions. Compiled once per target.
#if defined(LMPREP_BASE_MASKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LMPREP_BASE_MASKS_INL
#undef LMPREP_BASE_MASKS_INL
#else
#define LMPREP_BASE_MASKS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<std::uint8_t, 64>;

HWY_INLINE auto is(hn::Vec<Bytes> bytes, std::uint8_t value) {
  return hn::Eq(bytes, hn::Set(Bytes(), value));
}

// Moving `low` to -128 turns a test for a range into one signed comparison.
HWY_INLINE auto is_within(hn::Vec<Bytes> bytes, int low, int high) {
  const hn::RebindToSigned<Bytes> d;
  const auto moved = hn::BitCast(d, hn::Add(bytes, hn::Set(Bytes(), static_cast<std::uint8_t>(128 - low))));
  return hn::RebindMask(Bytes(), hn::Lt(moved, hn::Set(d, static_cast<std::int8_t>(high - low - 127))));
}

/// One bit a lane.
template <class D>
HWY_INLINE std::uint64_t bits_of(D d, hn::Mask<D> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

/// For each byte, the positions of its set bits.
alignas(64) inline constexpr auto kBitPositions = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    for (std::uint32_t bit = 0, found = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][found++] = bit;
    }
  }
  return table;
}();

/// Appends `base` plus the position of each set bit, without a branch. Writes up to 16 values too many.
HWY_INLINE std::uint32_t* append_positions(std::uint64_t bits, std::uint32_t base, std::uint32_t* out) {
#if HWY_TARGET == HWY_AVX3
  const hn::ScalableTag<std::uint32_t> d;
  auto positions = hn::Add(hn::Iota(d, 0), hn::Set(d, base));
  for (int step = 0; step < 4; ++step, bits >>= 16) {
    hn::StoreU(hn::CompressBits(positions, reinterpret_cast<const std::uint8_t*>(&bits)), d, out);
    out += hwy::PopCount(bits & 0xFFFF);
    positions = hn::Add(positions, hn::Set(d, 16));
  }
#else
  const hn::CappedTag<std::uint32_t, 8> d;
  auto first = hn::Set(d, base);
  for (int step = 0; step < 8; ++step, bits >>= 8) {
    for (std::size_t lane = 0; lane < 8; lane += hn::Lanes(d)) {
      hn::StoreU(hn::Add(first, hn::Load(d, &kBitPositions[bits & 0xFF][lane])), d, out + lane);
    }
    out += hwy::PopCount(bits & 0xFF);
    first = hn::Add(first, hn::Set(d, 8));
  }
#endif
  return out;
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
