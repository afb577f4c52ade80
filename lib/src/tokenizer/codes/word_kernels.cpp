#include "tokenizer/codes/words.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tokenizer/codes/word_kernels.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

#include "base/masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {

/// Sets a word of `starts` for each 64 bytes, the last of which reach into the padding.
void find_word_starts(const char* text, std::span<std::uint64_t> starts) {
  const Bytes d;
  const auto* block = reinterpret_cast<const std::uint8_t*>(text);
  std::uint64_t follows_mark = 1;
  for (std::uint64_t& word : starts) {
    std::uint64_t separators = 0;
    std::uint64_t marks = 0;
    for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
      const auto bytes = hn::LoadU(d, block + at);
      separators |= bits_of(d, hn::Or(is(bytes, ' '), hn::Or(is(bytes, '\r'), is(bytes, '\n')))) << at;
      marks |= bits_of(d, is(bytes, static_cast<std::uint8_t>(kMarkByte))) << at;
    }
    word = separators | marks | marks << 1 | follows_mark;
    follows_mark = marks >> 63;
    block += 64;
  }
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/kernel_dispatch.hpp"

namespace lmprep {

void cut_before_separators(Kernel kernel, const MarkedText& text, PieceStarts& starts) {
  const std::size_t size = text.bytes.size();
  starts.reset(size);
  if (size == 0) return;
  LMPREP_DISPATCH(kernel, find_word_starts)(text.bytes.data(), starts.words());
  starts.words().back() &= (std::uint64_t{1} << size % 64) - 1;  // what the padding gave
  starts.set(size);
}

}  // namespace lmprep
#endif
