#include "output/packed_ids.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "output/packed_ids.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

#include "base/masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {

std::uint32_t* find_wide(const std::uint32_t* ids, std::size_t count, std::uint32_t* positions) {
  const hn::CappedTag<std::uint32_t, 16> d;
  std::uint32_t first = 0;
  for (; first + 64 <= count; first += 64) {
    std::uint64_t wide = 0;
    for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
      wide |= bits_of(d, hn::Gt(hn::LoadU(d, ids + first + at), hn::Set(d, 0xFFFF))) << at;
    }
    positions = append_positions(wide, first, positions);
  }
  for (; first < count; ++first) {
    if (ids[first] > 0xFFFF) *positions++ = first;
  }
  return positions;
}

void copy_lows(const std::uint32_t* ids, std::size_t count, std::uint16_t* lows) {
  const hn::ScalableTag<std::uint32_t> d;
  const hn::Rebind<std::uint16_t, decltype(d)> halves;
  std::size_t done = 0;
  for (; done + hn::Lanes(d) <= count; done += hn::Lanes(d))
    hn::StoreU(hn::TruncateTo(halves, hn::LoadU(d, ids + done)), halves, lows + done);
  for (; done < count; ++done) lows[done] = static_cast<std::uint16_t>(ids[done]);
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/bytes.hpp"
#include "base/kernel_dispatch.hpp"

namespace lmprep {

// The layout: u32 positions of the wide ids, their u16 high halves, then every id's u16 low half.
std::size_t PackedShape::bytes() const {
  return is_verbatim() ? 4 * std::size_t{ids}
                       : divide_up(6 * std::size_t{wide_ids} + 2 * std::size_t{ids}, 4) * 4;
}

IdPacker::IdPacker(Kernel kernel)
    : find_wide_(LMPREP_DISPATCH(kernel, find_wide)), copy_lows_(LMPREP_DISPATCH(kernel, copy_lows)) {}

PackedShape IdPacker::measure(const Buffer<std::uint32_t>& ids) {
  wide_positions_.reserve(ids.size());
  const std::uint32_t* end = find_wide_(ids.data(), ids.size(), wide_positions_.data());
  return shape_ = {static_cast<std::uint32_t>(ids.size()),
                   static_cast<std::uint32_t>(end - wide_positions_.data())};
}

void IdPacker::pack(const Buffer<std::uint32_t>& ids, char* out) const {
  auto* words = reinterpret_cast<std::uint32_t*>(out);
  if (shape_.is_verbatim()) {
    std::ranges::copy(ids, words);
    return;
  }
  auto* highs = reinterpret_cast<std::uint16_t*>(std::copy_n(wide_positions_.data(), shape_.wide_ids, words));
  for (std::size_t i = 0; i < shape_.wide_ids; ++i)
    highs[i] = static_cast<std::uint16_t>(ids[wide_positions_[i]] >> 16);
  copy_lows_(ids.data(), ids.size(), highs + shape_.wide_ids);
}

PackedIds::PackedIds(const char* packed, PackedShape shape) {
  const auto* words = reinterpret_cast<const std::uint32_t*>(packed);
  if (shape.is_verbatim()) {
    verbatim = {words, shape.ids};
    return;
  }
  const auto* halves = reinterpret_cast<const std::uint16_t*>(words + shape.wide_ids);
  wide_positions = {words, shape.wide_ids};
  highs = {halves, shape.wide_ids};
  lows = {halves + shape.wide_ids, shape.ids};
}

void PackedIds::append_to(Buffer<std::uint32_t>& out) const {
  out.append(verbatim);
  const std::span<std::uint32_t> ids = out.extend(lows.size());
  std::ranges::copy(lows, ids.begin());
  for (std::size_t i = 0; i < highs.size(); ++i) ids[wide_positions[i]] = wide_id(i);
}

}  // namespace lmprep
#endif
