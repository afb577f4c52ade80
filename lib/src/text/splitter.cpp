#include "text/splitter.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/splitter.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

#include "base/masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {
namespace {

/// One bit for each byte of a block.
struct Masks {
  std::uint64_t separators = 0;
  std::uint64_t line_ends = 0;
  std::uint64_t lone_crs = 0;
};

/// Right for most blocks. Returns false if there is a CR, or a byte that may lead a wide separator.
HWY_INLINE bool classify_plain(const std::uint8_t* block, Masks& masks) {
  const Bytes d;
  auto unusual = hn::FirstN(d, 0);
  for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, block + at);
    masks.separators |= bits_of(d, hn::Or(is_within(bytes, 0x09, 0x0D), is_within(bytes, 0x1C, 0x20))) << at;
    masks.line_ends |= bits_of(d, is(bytes, '\n')) << at;
    unusual = hn::Or(unusual, hn::Or(hn::Or(is(bytes, '\r'), is(bytes, 0xC2)), is_within(bytes, 0xE1, 0xE3)));
  }
  return hn::AllFalse(d, unusual);
}

/// Adds lone CRs and wide separators. Returns the separator bytes that fall into the next block.
HWY_INLINE std::uint64_t classify_unusual(const std::uint8_t* block, Masks& masks) {
  const Bytes d;
  std::uint64_t two = 0;
  std::uint64_t three = 0;
  for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, block + at);
    const auto b = hn::LoadU(d, block + at + 1);
    const auto c = hn::LoadU(d, block + at + 2);
    masks.lone_crs |= bits_of(d, hn::AndNot(is(b, '\n'), is(a, '\r'))) << at;
    // U+0085 and U+00A0.
    two |= bits_of(d, hn::And(is(a, 0xC2), hn::Or(is(b, 0x85), is(b, 0xA0)))) << at;
    // U+1680 and U+3000; then U+2000-200A, 2028, 2029, 202F and 205F.
    const auto script =
        hn::And(is(c, 0x80), hn::Or(hn::And(is(a, 0xE1), is(b, 0x9A)), hn::And(is(a, 0xE3), is(b, 0x80))));
    const auto in_2000 = hn::Or(hn::Or(is_within(c, 0x80, 0x8A), is_within(c, 0xA8, 0xA9)), is(c, 0xAF));
    const auto general =
        hn::And(is(a, 0xE2), hn::Or(hn::And(is(b, 0x80), in_2000), hn::And(is(b, 0x81), is(c, 0x9F))));
    three |= bits_of(d, hn::Or(script, general)) << at;
  }
  const std::uint64_t leads = two | three;
  masks.line_ends |= masks.lone_crs;
  masks.separators |= leads | leads << 1 | three << 2;
  return leads >> 63 | three >> 62;
}

}  // namespace

void split_blocks(const char* text, std::uint32_t begin, std::uint32_t end, Splitter::State& shared) {
  Splitter::State state = shared;  // a copy can live in registers
  for (std::uint32_t offset = begin; offset < end; offset += 64) {
    const auto* block = reinterpret_cast<const std::uint8_t*>(text) + offset;
    Masks masks{std::exchange(state.separator_tail, 0)};
    if (HWY_UNLIKELY(!classify_plain(block, masks))) {
      state.separator_tail = classify_unusual(block, masks);
      if (masks.lone_crs != 0 && state.first_lone_cr == nullptr) {
        // x - 1 & ~x is the bits below x's lowest.
        state.first_lone_cr =
            state.line_ends + hwy::PopCount(masks.line_ends & (masks.lone_crs - 1) & ~masks.lone_crs);
      }
    }
    // A word begins or ends wherever a byte differs in kind from the one before it.
    const std::uint64_t in_word = ~masks.separators;
    const std::uint64_t edges = in_word ^ (in_word << 1 | state.in_word);
    const std::uint64_t begins = edges & in_word;
    state.in_word = in_word >> 63;
    state.edges = append_positions(edges, offset, state.edges);
    for (std::uint64_t ends = masks.line_ends; ends != 0; ends &= ends - 1) {
      // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it confuses the two pointers
      *state.line_ends++ =
          state.words_begun + static_cast<std::uint32_t>(hwy::PopCount(begins & (ends ^ (ends - 1))));
    }
    state.words_begun += static_cast<std::uint32_t>(hwy::PopCount(begins));
  }
  shared = state;
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/kernel_dispatch.hpp"

namespace lmprep {

Splitter::Splitter(Kernel kernel, std::string_view text, Buffer<std::uint32_t>& line_ends)
    : split_blocks_(LMPREP_DISPATCH(kernel, split_blocks)), text_(text), line_ends_(line_ends) {}

std::span<const std::uint32_t> Splitter::next_batch() {
  // One byte of the padding is read too, which ends the last word.
  const std::size_t end = std::min(position_ + kBatchBytes, text_.size() + 1);
  line_ends_.reserve(line_ends_.size() + kBatchBytes);
  edges_[0] = open_word_;
  state_.edges = edges_.data() + state_.in_word;
  state_.line_ends = line_ends_.end();
  state_.first_lone_cr = nullptr;
  split_blocks_(text_.data(), static_cast<std::uint32_t>(position_), static_cast<std::uint32_t>(end), state_);
  position_ = end;

  line_ends_.resize(static_cast<std::size_t>(state_.line_ends - line_ends_.data()));
  if (state_.first_lone_cr != nullptr && !first_lone_cr_)
    first_lone_cr_ = state_.first_lone_cr - line_ends_.data();
  if (state_.in_word != 0) open_word_ = *--state_.edges;
  return {edges_.data(), state_.edges};
}

}  // namespace lmprep
#endif
