#include "tokenizer/splitters/piece_rules.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tokenizer/splitters/piece_kernels.cpp"
#include <hwy/foreach_target.h>  // includes this file once per target
#include <hwy/highway.h>

#include "base/masks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lmprep::HWY_NAMESPACE {
namespace {

/// Sets the kinds of ASCII. Returns the first bytes of the other characters.
HWY_INLINE std::uint64_t classify_bytes(const std::uint8_t* block, CharMasks& masks) {
  const Bytes d;
  std::uint64_t leads = 0;
  for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, block + at);
    masks.letter |= bits_of(d, is_within(hn::Or(bytes, hn::Set(d, 0x20)), 'a', 'z')) << at;
    masks.number |= bits_of(d, is_within(bytes, '0', '9')) << at;
    masks.space |= bits_of(d, hn::Or(is_within(bytes, 0x09, 0x0D), is(bytes, ' '))) << at;
    masks.mark |= bits_of(d, is(bytes, 0xFF)) << at;
    masks.blank |= bits_of(d, is(bytes, ' ')) << at;
    masks.newline |= bits_of(d, hn::Or(is(bytes, '\n'), is(bytes, '\r'))) << at;
    masks.apostrophe |= bits_of(d, is(bytes, '\'')) << at;
    masks.continuation |= bits_of(d, is_within(bytes, 0x80, 0xBF)) << at;
    leads |= bits_of(d, is_within(bytes, 0xC2, 0xF4)) << at;
  }
  return leads;
}

/// For valid UTF-8 beyond ASCII. Without a branch, since scripts mix sizes.
HWY_INLINE std::uint32_t code_point_at(const std::uint8_t* bytes) {
  const int size = std::countl_one(bytes[0]);
  const std::uint32_t as_four = (bytes[0] & 0x7FU >> size) << 18 | (bytes[1] & 0x3FU) << 12 |
                                (bytes[2] & 0x3FU) << 6 | (bytes[3] & 0x3FU);
  return as_four >> 6 * (4 - size);
}

template <class Rules>
HWY_INLINE void scan_blocks(std::string_view text, PieceStarts& starts, bool single_digits,
                            CharKind also_number) {
  const CharKind* kinds = char_kinds();
  Rules rules(text, starts, single_digits);
  CharMasks before;
  for (std::size_t at = 0; at < text.size(); at += 64) {
    const auto* block = reinterpret_cast<const std::uint8_t*>(text.data()) + at;
    CharMasks now;
    std::uint64_t leads = classify_bytes(block, now);
    if ((leads | now.continuation) != 0) {
      for (; leads != 0; leads &= leads - 1) {
        const std::size_t bit = lowest_bit(leads);
        const CharKind kind = kinds[code_point_at(block + bit)];
        now.letter |= static_cast<std::uint64_t>(kind == CharKind::letter) << bit;
        now.number |= static_cast<std::uint64_t>(kind == CharKind::number || kind == also_number) << bit;
        now.space |= static_cast<std::uint64_t>(kind == CharKind::space) << bit;
      }
      now.letter |= sweep(after(now.letter, before.letter), now.continuation);
      now.number |= sweep(after(now.number, before.number), now.continuation);
      now.space |= sweep(after(now.space, before.space), now.continuation);
    }
    rules.add_block(at, now);
    before = now;
  }
}

}  // namespace

HWY_FLATTEN void scan_text(PiecePattern pattern, std::string_view text, PieceStarts& starts) {
  switch (pattern) {
    case PiecePattern::gpt2:
      return scan_blocks<Gpt2Rules>(text, starts, false, CharKind::number);
    case PiecePattern::gpt2_single_digits:
      return scan_blocks<Gpt2Rules>(text, starts, true, CharKind::new_number);
    default:
      return scan_blocks<Cl100kRules>(text, starts, pattern != PiecePattern::cl100k, CharKind::number);
  }
}

std::uint32_t* list_bits(std::span<const std::uint64_t> words, std::uint32_t base, std::uint32_t* out) {
  for (const std::uint64_t bits : words) out = append_positions(bits, std::exchange(base, base + 64), out);
  return out;
}

std::size_t find_pair(std::string_view text, std::size_t from, std::span<const BytePair> pairs) {
  const Bytes d;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (; from < text.size(); from += hn::Lanes(d)) {
    const auto firsts = hn::LoadU(d, bytes + from);
    const auto seconds = hn::LoadU(d, bytes + from + 1);
    std::uint64_t found = 0;
    for (const BytePair& pair : pairs) {
      const auto begun = is(firsts, static_cast<std::uint8_t>(pair.first));
      found |= bits_of(
          d, pair.second ? hn::And(begun, is(seconds, static_cast<std::uint8_t>(*pair.second))) : begun);
    }
    if (found != 0) return from + lowest_bit(found);
  }
  return from;
}

}  // namespace lmprep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/kernel_dispatch.hpp"

namespace lmprep {

void scan_pieces(Kernel kernel, PiecePattern pattern, MarkedText& text, PieceStarts& starts) {
  const std::size_t size = text.bytes.size();
  text.bytes.reserve(size);
  std::memset(text.bytes.end(), 'x', kPadding);  // one more word, which starts at the text's end
  starts.reset(size);
  LMPREP_DISPATCH(kernel, scan_text)(pattern, text.view(), starts);
}

std::uint32_t* list_starts(Kernel kernel, std::span<const std::uint64_t> words, std::uint32_t base,
                           std::uint32_t* out) {
  return LMPREP_DISPATCH(kernel, list_bits)(words, base, out);
}

std::size_t find_byte_pair(Kernel kernel, const MarkedText& text, std::size_t from,
                           std::span<const BytePair> pairs) {
  return std::min(LMPREP_DISPATCH(kernel, find_pair)(text.view(), from, pairs), text.bytes.size());
}

}  // namespace lmprep
#endif
