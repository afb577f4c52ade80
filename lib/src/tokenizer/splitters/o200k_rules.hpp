#pragma once

#include "tokenizer/splitters/piece_rules.hpp"

namespace lmprep {

/// The patterns of o200k and tekken. Around words they are cl100k's, with two changes: symbols also take
/// slashes after their newlines, and a combining mark is a letter unless a run of symbols has reached it.
/// Within a run of letters, a capital starts a piece after a small letter, however many caseless ones lie
/// between. After caseless letters alone it does so only if nothing but capitals follows, for then the
/// pattern backtracks. A contraction ends the word before it.
class O200kRules : public Cl100kRules {
 public:
  static constexpr bool kTellsFineKinds = true;

  using Cl100kRules::Cl100kRules;

  void add_block(std::size_t at, CharMasks now) {
    const std::uint64_t taken = settle_combining_marks(now);
    const std::uint64_t contractions = pattern_ == PiecePattern::o200k ? find_contractions(at, now) : 0;
    const std::uint64_t starts = starts_around_words(at, now, taken) | case_changes(at, now, contractions);
    starts_.words()[at / 64] |= starts & ~contractions;
    before_ = now;
  }

 private:
  /// Makes letters of the marks that belong to words, and returns what symbols take after them. Each of
  /// the two depends on the other, but only on earlier bytes, so repeating settles both.
  std::uint64_t settle_combining_marks(CharMasks& now) {
    const std::uint64_t symbol = now.symbol() & ~now.combining;
    std::uint64_t taken = taken_by_symbols(symbol, now.newline, now.slash);
    std::uint64_t run = 0;
    for (;;) {
      // A symbol that starts a piece would lead a word. One that follows another or a blank cannot.
      const std::uint64_t openers = after((symbol & ~taken) | now.blank, openers_before_);
      run = sweep((symbol & ~now.continuation & openers) | run_before_ >> 63, symbol | now.combining);
      if (now.combining == 0) break;
      const std::uint64_t settled = taken_by_symbols(symbol | run, now.newline, now.slash);
      if (std::exchange(taken, settled) == settled) break;
    }
    now.letter |= now.combining & ~run;
    openers_before_ = (symbol & ~taken) | now.blank;
    run_before_ = run;
    return taken;
  }

  /// Their bytes. Starts a piece after each.
  std::uint64_t find_contractions(std::size_t at, const CharMasks& now) {
    std::uint64_t bytes = contraction_end_ > at ? (std::uint64_t{1} << (contraction_end_ - at)) - 1 : 0;
    for (std::uint64_t bits = now.apostrophe & after(now.letter, before_.letter); bits != 0;
         bits &= bits - 1) {
      const std::size_t position = at + lowest_bit(bits);
      const std::size_t size = contraction_at(position, true);
      if (size == 0 || position == contraction_end_) continue;  // a word has one at most
      bytes |= ((std::uint64_t{1} << size) - 1) << lowest_bit(bits);
      contraction_end_ = position + size;
      starts_.set(contraction_end_);
    }
    return bytes;
  }

  std::uint64_t case_changes(std::size_t at, const CharMasks& now, std::uint64_t contractions) {
    const std::uint64_t not_upper = now.letter & ~now.upper & ~contractions;
    const std::uint64_t past_lower = sweep(now.lower | past_lower_before_ >> 63, not_upper);
    std::uint64_t starts = now.upper & after(past_lower, past_lower_before_);
    for (std::uint64_t bits = now.upper & after(not_upper, not_upper_before_) & ~starts; bits != 0;
         bits &= bits - 1) {
      if (only_capitals_follow(at + lowest_bit(bits))) starts |= bits & -bits;
    }
    past_lower_before_ = past_lower;
    not_upper_before_ = not_upper;
    return starts;
  }

  bool only_capitals_follow(std::size_t position) const {
    for (; text_[position] != kMarkByte; position += size_of_char(text_[position])) {
      const char* bytes = &text_[position];
      const CharKind kind =
          char_kinds()[is_ascii_byte(*bytes) ? static_cast<char32_t>(*bytes) : wide_char_at(bytes)];
      if (kind != CharKind::upper) return !is_letter(kind) && kind != CharKind::combining;
    }
    return true;
  }

  std::uint64_t openers_before_ = 0;
  std::uint64_t run_before_ = 0;
  std::uint64_t past_lower_before_ = 0;
  std::uint64_t not_upper_before_ = 0;
  std::size_t contraction_end_ = 0;
};

}  // namespace lmprep
