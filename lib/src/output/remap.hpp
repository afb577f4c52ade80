#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "output/packed_ids.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// Turns a chunk's ids into a dataset's tokens. One per worker.
class Remapper {
 public:
  struct ReplacedWord {
    WordId word = kUnlisted;
    std::uint64_t count = 0;
  };

  /// Appends the tokens to `out`: ids through `final_ids` unless that is null, `<unk>` for those
  /// with kReplacedFlag, and `</s>` at each line end.
  void remap(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends, const TokenId* final_ids,
             Buffer<TokenId>& out);
  void remap(const PackedIds& ids, std::span<const std::uint32_t> line_ends, const TokenId* final_ids,
             Buffer<TokenId>& out);

  std::uint64_t replaced() const { return replaced_; }
  /// Often replaced words, with lower bounds on their counts.
  std::span<const ReplacedWord> often_replaced() const { return replaced_words_; }

 private:
  void replace_unknown(std::span<TokenId> tokens);
  void sample_replaced(std::span<const TokenId> tokens);

  std::uint64_t replaced_ = 0;
  std::vector<ReplacedWord> replaced_words_;
};

}  // namespace lmprep
