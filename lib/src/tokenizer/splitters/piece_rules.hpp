// The patterns of piece_scanner.hpp as arithmetic on masks, 64 bytes at a time. A piece starts where
// the kind of character changes, and each alternative of a pattern adds or takes away some starts.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "text/unicode.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {

/// A bit for each byte of a block. All bytes of a character have its kind.
struct CharMasks {
  std::uint64_t letter = 0;
  std::uint64_t number = 0;
  std::uint64_t space = 0;
  std::uint64_t mark = 0;
  std::uint64_t blank = 0;    ///< U+0020.
  std::uint64_t newline = 0;  ///< CR and LF.
  std::uint64_t apostrophe = 0;
  std::uint64_t continuation = 0;  ///< Not the first byte of its character.

  /// Only for rules that set kTellsFineKinds.
  std::uint64_t upper = 0;
  std::uint64_t lower = 0;
  std::uint64_t combining = 0;
  std::uint64_t sign = 0;
  std::uint64_t slash = 0;
  std::uint64_t wide = 0;  ///< Beyond ASCII.
  std::uint64_t cjk = 0;   ///< What kDeepSeekCjkRegex matches.

  std::uint64_t symbol() const { return ~(letter | number | space | mark); }
};

/// The bytes that follow those of `mask`. `earlier` is the same mask of the block before.
inline std::uint64_t after(std::uint64_t mask, std::uint64_t earlier) { return mask << 1 | earlier >> 63; }

/// The bits of `runs` from each of `seeds` to the end of its run: an addition's carry sweeps them. It clears
/// them all but a run's later seeds.
inline std::uint64_t sweep(std::uint64_t seeds, std::uint64_t runs) {
  return runs & (~(runs + (seeds & runs)) | seeds);
}

inline std::size_t lowest_bit(std::uint64_t bits) { return static_cast<std::size_t>(std::countr_zero(bits)); }

/// What all rules share. `at` is always the position of the current block.
class PieceRules {
 public:
  static constexpr bool kTellsFineKinds = false;

  PieceRules(PiecePattern pattern, std::span<char> text, PieceStarts& starts)
      : pattern_(pattern),
        text_(text.data(), text.size()),
        starts_(starts),
        single_digits_(pattern == PiecePattern::gpt2_single_digits ||
                       pattern == PiecePattern::cl100k_single_digits || pattern == PiecePattern::tekken) {}

 protected:
  std::uint64_t kind_changes(const CharMasks& now) const {
    return (now.letter ^ after(now.letter, before_.letter)) |
           (now.number ^ after(now.number, before_.number)) | (now.space ^ after(now.space, before_.space)) |
           now.mark | after(now.mark, before_.mark);
  }

  /// `\s+(?!\S)` leaves the last space of a run to what follows. Starts a piece at the character before
  /// each of `followers`.
  std::uint64_t start_before(std::size_t at, std::uint64_t followers, const CharMasks& now) {
    const std::uint64_t after_wide = followers & after(now.continuation, before_.continuation);
    for (std::uint64_t bits = after_wide; bits != 0; bits &= bits - 1) {
      const std::size_t position = at + lowest_bit(bits);
      starts_.set(start_of_char(text_, position - 1));
    }
    followers &= ~after_wide;
    if (at != 0) starts_.words()[at / 64 - 1] |= followers << 63;
    return followers >> 1;
  }

  /// The size of the contraction whose apostrophe is at `position`, or 0. The text's last mark and
  /// its padding make it safe to look ahead.
  std::size_t contraction_at(std::size_t position, bool any_case) const {
    const char* letters = text_.data() + position + 1;
    if (any_case && letters[0] == '\xC5' && letters[1] == '\xBF') return 3;  // U+017F folds to s
    const int fold = any_case ? 0x20 : 0;
    const int first = letters[0] | fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
    if (first != 'r' && first != 'v' && first != 'l') return 0;
    return (letters[1] | fold) == (first == 'l' ? 'l' : 'e') ? 3 : 0;
  }

  std::uint64_t digit_groups(const CharMasks& now) {
    const std::uint64_t digits = now.number & ~now.continuation;
    if (single_digits_) return digits;
    const std::uint64_t within_number = after(now.number, before_.number);
    std::uint64_t starts = 0;
    for (std::uint64_t bits = digits; bits != 0; bits &= bits - 1) {
      const std::uint64_t digit = bits & -bits;
      digits_in_group_ = (digit & within_number) != 0 && digits_in_group_ < 3 ? digits_in_group_ + 1 : 1;
      starts |= digits_in_group_ == 1 ? digit : 0;
    }
    return starts;
  }

  /// `\s*[\r\n]+` runs to the last newline in a run of spaces.
  void start_after_last_newlines(std::size_t at, std::uint64_t indents) {
    for (; indents != 0; indents &= indents - 1) {
      const std::size_t position = at + lowest_bit(indents);
      std::string_view rest = text_.substr(position);
      const auto at_newline = [&] { return rest.front() == '\n' || rest.front() == '\r'; };
      for (std::size_t size = 1; size != 0 && !at_newline(); rest.remove_prefix(size))
        size = rest.front() == ' ' ? 1 : space_at_start(rest);
      const bool is_kept_whole = pattern_ == PiecePattern::cl100k_whole_tail && rest.front() == kMarkByte;
      if (!at_newline() && !is_kept_whole) starts_.set(position);
    }
  }

  PiecePattern pattern_;
  std::string_view text_;
  PieceStarts& starts_;
  bool single_digits_;
  int digits_in_group_ = 0;
  CharMasks before_{.mark = UINT64_MAX};
};

class Gpt2Rules : public PieceRules {
 public:
  using PieceRules::PieceRules;

  void add_block(std::size_t at, CharMasks now) {
    if (single_digits_) now.mark |= now.number;  // as a mark does, such a digit ends the text before it
    const std::uint64_t visible = ~(now.space | now.mark);
    std::uint64_t starts = kind_changes(now) & ~now.continuation;
    starts &= ~(visible & after(now.blank, before_.blank));
    starts |= start_before(at, visible & after(now.space, before_.space), now);

    std::uint64_t contractions = 0;
    for (std::uint64_t bits = starts & now.apostrophe; bits != 0; bits &= bits - 1) {
      const std::size_t position = at + lowest_bit(bits);
      if (const std::size_t size = contraction_at(position, false); size != 0) {
        contractions |= bits & -bits;
        starts_.set(position + size);
      }
    }
    starts_.words()[at / 64] |= starts & ~after(contractions, contractions_before_);
    contractions_before_ = contractions;
    before_ = now;
  }

 private:
  std::uint64_t contractions_before_ = 0;
};

class Cl100kRules : public PieceRules {
 public:
  using PieceRules::PieceRules;

  void add_block(std::size_t at, const CharMasks& now) {
    const std::uint64_t starts = starts_around_words(at, now, taken_by_symbols(now.symbol(), now.newline, 0));
    starts_.words()[at / 64] |= starts;
    for (std::uint64_t bits = starts & now.apostrophe; bits != 0; bits &= bits - 1) {
      const std::size_t position = at + lowest_bit(bits);
      starts_.set(position + contraction_at(position, true));
    }
    before_ = now;
  }

 protected:
  /// Symbols take a newline that follows them, and from there on all newlines and `also`.
  std::uint64_t taken_by_symbols(std::uint64_t symbol, std::uint64_t newline, std::uint64_t also) const {
    return sweep((after(symbol, before_.symbol()) & newline) | taken_before_ >> 63, newline | also);
  }

  /// All starts but those within a run of letters.
  std::uint64_t starts_around_words(std::size_t at, const CharMasks& now, std::uint64_t taken) {
    const std::uint64_t symbol = now.symbol();
    const std::uint64_t after_inline_space =
        after(now.space & ~now.newline, before_.space & ~before_.newline);
    std::uint64_t starts = kind_changes(now) & ~(symbol & after(now.blank, before_.blank));
    starts = (starts | after(taken, taken_before_)) & ~taken;
    taken_before_ = taken;

    // A word takes one space or one symbol before it, if that is not part of another piece.
    const std::uint64_t first_symbol = symbol & starts;
    const std::uint64_t leader = first_symbol | sweep(after(first_symbol, leader_before_), now.continuation);
    starts &= ~(now.letter & (after(leader, leader_before_) | after_inline_space));
    leader_before_ = leader;

    start_after_last_newlines(at, now.space & ~now.newline & after(now.newline, before_.newline));
    return starts | start_before(at, ~(now.space | now.mark) & after_inline_space, now) | digit_groups(now);
  }

  std::uint64_t taken_before_ = 0;

 private:
  std::uint64_t leader_before_ = 0;
};

}  // namespace lmprep
