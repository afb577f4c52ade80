#pragma once

#include "tokenizer/splitters/piece_rules.hpp"

namespace lmprep {

/// DeepSeek V3's three splits at once. The first two put edges around numbers and around runs of Chinese
/// and Japanese, and no rule of the third looks across an edge. That pattern matches no control
/// characters and the like: a run of these is a piece, less the one that leads a word.
class DeepSeekRules : public PieceRules {
 public:
  static constexpr bool kTellsFineKinds = true;

  using PieceRules::PieceRules;

  void add_block(std::size_t at, CharMasks now) {
    now.letter |= now.combining;
    const std::uint64_t cjk_edges = now.cjk ^ after(now.cjk, before_.cjk);
    const std::uint64_t inner = ~(cjk_edges | now.number | now.mark);
    std::uint64_t starts = kind_changes(now) | (now.sign ^ after(now.sign, before_.sign));
    starts &= ~(now.sign & after(now.blank, before_.blank));

    // Signs take the newlines that follow them.
    const std::uint64_t taken =
        sweep((after(now.sign, before_.sign) & inner) | taken_before_ >> 63, now.newline);
    starts = (starts | after(taken, taken_before_)) & ~taken;
    taken_before_ = taken;

    // A sign of ASCII that starts a piece takes the letters of ASCII after it.
    const std::uint64_t opener = (starts | cjk_edges) & now.sign & ~now.wide;
    const std::uint64_t latin = sweep(after(opener, opener_before_ | latin_before_), now.letter & ~now.wide);
    starts = (starts | after(latin, latin_before_)) & ~latin;
    opener_before_ = opener;
    latin_before_ = latin;

    const std::uint64_t after_inline_space =
        after(now.space & ~now.newline, before_.space & ~before_.newline);
    const std::uint64_t after_unmatched = after(now.symbol() & ~now.sign, before_.symbol() & ~before_.sign);
    const std::uint64_t led = now.letter & (after_inline_space | after_unmatched);
    starts &= ~led;
    starts |= start_before(at, (led | (~now.space & after_inline_space)) & inner, now);

    starts_.words()[at / 64] |= starts | cjk_edges | digit_groups(now);
    start_after_last_newlines(at, now.space & ~now.newline & after(now.newline, before_.newline));
    before_ = now;
  }

 private:
  std::uint64_t taken_before_ = 0;
  std::uint64_t opener_before_ = 0;
  std::uint64_t latin_before_ = 0;
};

}  // namespace lmprep
