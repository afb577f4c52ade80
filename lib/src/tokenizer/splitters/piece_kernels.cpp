#include "tokenizer/splitters/bert_rules.hpp"
#include "tokenizer/splitters/deepseek_rules.hpp"
#include "tokenizer/splitters/o200k_rules.hpp"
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

HWY_INLINE void classify_bytes_finely(const std::uint8_t* block, CharMasks& masks) {
  const Bytes d;
  std::uint64_t visible = 0;
  for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, block + at);
    masks.upper |= bits_of(d, is_within(bytes, 'A', 'Z')) << at;
    masks.slash |= bits_of(d, is(bytes, '/')) << at;
    masks.wide |= bits_of(d, is_within(bytes, 0x80, 0xF4)) << at;
    visible |= bits_of(d, is_within(bytes, '!', '~')) << at;
  }
  masks.lower = masks.letter & ~masks.upper;
  masks.sign = visible & ~(masks.letter | masks.number);
}

/// Sets the kinds of the characters beyond ASCII, which start at `leads`.
template <bool kFinely>
HWY_INLINE void classify_wide_chars(const char* block, std::uint64_t leads, CharKind also_number,
                                    const CharMasks& before, CharMasks& now) {
  const CharKind* kinds = char_kinds();
  for (; leads != 0; leads &= leads - 1) {
    const std::size_t bit = lowest_bit(leads);
    const char32_t c = wide_char_at(block + bit);
    const CharKind kind = kinds[c];
    const auto bit_if = [&](bool holds) { return static_cast<std::uint64_t>(holds) << bit; };
    now.letter |= bit_if(is_letter(kind));
    now.number |= bit_if(kind == CharKind::number || kind == also_number);
    now.space |= bit_if(kind == CharKind::space);
    if constexpr (kFinely) {
      now.upper |= bit_if(kind == CharKind::upper);
      now.lower |= bit_if(kind == CharKind::lower);
      now.combining |= bit_if(kind == CharKind::combining);
      now.sign |= bit_if(kind == CharKind::sign);
      now.cjk |= bit_if(c - 0x4E00 <= 0x9FA5 - 0x4E00) | bit_if(c - 0x3040 <= 0x30FF - 0x3040);
    }
  }
  const auto spread = [&](auto... masks) {
    ((now.*masks |= sweep(after(now.*masks, before.*masks), now.continuation)), ...);
  };
  spread(&CharMasks::letter, &CharMasks::number, &CharMasks::space);
  if constexpr (kFinely)
    spread(&CharMasks::upper, &CharMasks::lower, &CharMasks::combining, &CharMasks::sign, &CharMasks::cjk);
}

HWY_INLINE void remove_bytes(std::uint8_t* block, std::uint64_t removed) {
  const Bytes d;
  for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const std::uint64_t bits = removed >> at;
    const auto mask = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&bits));
    const auto stand_ins = hn::Set(d, static_cast<std::uint8_t>(kRemovedByte));
    hn::StoreU(hn::IfThenElse(mask, stand_ins, hn::LoadU(d, block + at)), d, block + at);
  }
}

template <class Rules>
HWY_INLINE void scan_blocks(PiecePattern pattern, std::span<char> text, PieceStarts& starts) {
  const CharKind also_number =
      pattern == PiecePattern::gpt2_single_digits ? CharKind::new_number : CharKind::number;
  Rules rules(pattern, text, starts);
  CharMasks before;
  for (std::size_t at = 0; at < text.size(); at += 64) {
    auto* const block = reinterpret_cast<std::uint8_t*>(&text[at]);
    CharMasks now;
    const std::uint64_t leads = classify_bytes(block, now);
    if constexpr (Rules::kTellsFineKinds) classify_bytes_finely(block, now);
    if ((leads | now.continuation) != 0)
      classify_wide_chars<Rules::kTellsFineKinds>(&text[at], leads, also_number, before, now);
    rules.add_block(at, now);
    if constexpr (requires { Rules::kRemovesSpaces; }) remove_bytes(block, now.space);
    before = now;
  }
}

}  // namespace

HWY_FLATTEN void scan_text(PiecePattern pattern, std::span<char> text, PieceStarts& starts) {
  switch (pattern) {
    case PiecePattern::gpt2:
    case PiecePattern::gpt2_single_digits:
      return scan_blocks<Gpt2Rules>(pattern, text, starts);
    case PiecePattern::cl100k:
    case PiecePattern::cl100k_single_digits:
    case PiecePattern::cl100k_whole_tail:
      return scan_blocks<Cl100kRules>(pattern, text, starts);
    case PiecePattern::o200k:
    case PiecePattern::tekken:
      return scan_blocks<O200kRules>(pattern, text, starts);
    case PiecePattern::deepseek:
      return scan_blocks<DeepSeekRules>(pattern, text, starts);
    case PiecePattern::bert:
      return scan_blocks<BertRules>(pattern, text, starts);
  }
}

void match_ranges(std::string_view text, std::span<const ByteRange> ranges, std::uint64_t* words) {
  const Bytes d;
  for (std::size_t block = 0; block < text.size(); block += 64) {
    std::uint64_t found = 0;
    for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
      const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(text.data()) + block + at);
      for (const ByteRange range : ranges)
        found |= bits_of(d, is_within(bytes, range.first, range.last)) << at;
    }
    words[block / 64] = found;
  }
  if (text.size() % 64 != 0) words[text.size() / 64] &= (std::uint64_t{1} << text.size() % 64) - 1;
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
  LMPREP_DISPATCH(kernel, scan_text)(pattern, text.bytes, starts);
}

void match_bytes(Kernel kernel, std::string_view text, std::span<const ByteRange> ranges,
                 std::uint64_t* words) {
  LMPREP_DISPATCH(kernel, match_ranges)(text, ranges, words);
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
