// A shingle is an odd, well-mixed 32-bit number, and each hash function multiplies it by an odd factor, which
// permutes such numbers. So a function costs one multiplication and one minimum, in one lane.
#include "jobs/select/words/minhash.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "jobs/select/words/minhash_kernels.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Seven vectors of minima and seven of factors fit AVX2's registers. `hashes` is a multiple of 7 x 16.
void find_minima(const std::uint32_t* shingles, std::size_t count, const std::uint32_t* factors,
                 std::size_t hashes, std::uint32_t* minima) {
  constexpr std::size_t kVectors = 7;
  const hn::CappedTag<std::uint32_t, 16> d;
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t first = 0; first < hashes; first += kVectors * lanes) {
    hn::Vec<decltype(d)> factor[kVectors];  // NOLINT(modernize-avoid-c-arrays): std::array drops attributes
    hn::Vec<decltype(d)> least[kVectors];   // NOLINT(modernize-avoid-c-arrays)
    for (std::size_t v = 0; v < kVectors; ++v) {
      factor[v] = hn::LoadU(d, factors + first + v * lanes);
      least[v] = hn::Set(d, UINT32_MAX);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const auto shingle = hn::Set(d, shingles[i]);
#pragma GCC unroll 7
      for (std::size_t v = 0; v < kVectors; ++v) least[v] = hn::Min(least[v], hn::Mul(shingle, factor[v]));
    }
    for (std::size_t v = 0; v < kVectors; ++v) hn::StoreU(least[v], d, minima + first + v * lanes);
  }
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include <algorithm>

#include "base/hash.hpp"
#include "base/kernel_dispatch.hpp"

namespace lmprep {

MinHasher::MinHasher(Shape shape, Kernel kernel)
    : shape_(shape),
      find_minima_(LMPREP_DISPATCH(kernel, find_minima)),
      runs_(shape.shingle),
      keys_(shape.bands) {
  constexpr std::size_t kHashesAtOnce = 112;
  minima_.resize(divide_up(shape.bands * shape.band_size, kHashesAtOnce) * kHashesAtOnce);
  while (factors_.size() < minima_.size())
    factors_.push_back(static_cast<std::uint32_t>(scramble(factors_.size() + 1) >> 32) | 1);
}

void MinHasher::add(std::span<const std::uint64_t> words, std::size_t side) {
  const std::size_t length = shape_.shingle;
  if (words.size() < length) return;
  runs_.assign(words);
  const std::uint64_t salt = scramble(side);
  const std::span<std::uint32_t> shingles = shingles_.extend(words.size() - length + 1);
  for (std::size_t i = 0; i < shingles.size(); ++i)
    shingles[i] = static_cast<std::uint32_t>((runs_.hash(i, length) ^ salt) >> 32) | 1;
}

std::span<const std::uint64_t> MinHasher::finish() {
  std::ranges::fill(keys_, kNoBand);
  if (shingles_.empty()) return keys_;
  find_minima_(shingles_.data(), shingles_.size(), factors_.data(), factors_.size(), minima_.data());
  shingles_.clear();
  for (std::size_t band = 0; band < shape_.bands; ++band) {
    const auto minima = std::span(minima_).subspan(band * shape_.band_size, shape_.band_size);
    keys_[band] = std::max(hash_word(bytes_of(minima)), kNoBand + 1);
  }
  return keys_;
}

}  // namespace lmprep
#endif
