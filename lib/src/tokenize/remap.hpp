#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "vocab/vocabulary.hpp"

namespace lmprep {

/// Turns provisional ids into a dataset's tokens. One per worker.
class Remapper {
 public:
  struct Tally {
    WordId word = kUnlisted;
    std::uint64_t count = 0;
  };

  /// Appends the final ids to `out`, with `</s>` at each line end.
  void remap(std::span<const WordId> ids, std::span<const std::uint32_t> line_ends, const TokenId* final_ids,
             Buffer<TokenId>& out);

  std::uint64_t replaced() const { return replaced_; }
  /// Often replaced words, with lower bounds on their counts.
  std::span<const Tally> often_replaced() const { return tallies_; }

 private:
  void tally(std::span<const WordId> ids, const TokenId* final_ids);

  std::uint64_t replaced_ = 0;
  std::vector<Tally> tallies_;
};

}  // namespace lmprep
