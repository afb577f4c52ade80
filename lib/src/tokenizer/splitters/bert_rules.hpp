#pragma once

#include "tokenizer/splitters/piece_rules.hpp"

namespace lmprep {

/// BertPreTokenizer: each punctuation mark is a piece, and white space is removed. Removed bytes join the
/// piece after them, which halves the look-ups.
class BertRules : public PieceRules {
 public:
  static constexpr bool kTellsFineKinds = true;
  static constexpr bool kRemovesSpaces = true;

  using PieceRules::PieceRules;

  void add_block(std::size_t at, const CharMasks& now) {
    std::uint64_t first_bytes = now.sign & ~now.wide;
    for (std::uint64_t bits = (now.sign | now.combining) & now.wide & ~now.continuation; bits != 0;
         bits &= bits - 1) {
      if (is_bert_punctuation(wide_char_at(text_.data() + at + lowest_bit(bits))))
        first_bytes |= bits & -bits;
    }
    const std::uint64_t punctuation =
        first_bytes | sweep(after(first_bytes, punctuation_before_), now.continuation);
    const std::uint64_t after_punctuation = after(punctuation, punctuation_before_) & ~now.continuation;
    const std::uint64_t starts =
        (now.space | first_bytes | after_punctuation) & ~after(now.space, before_.space);
    starts_.words()[at / 64] |= starts | now.mark | after(now.mark, before_.mark);
    punctuation_before_ = punctuation;
    before_ = now;
  }

 private:
  std::uint64_t punctuation_before_ = 0;
};

}  // namespace lmprep
