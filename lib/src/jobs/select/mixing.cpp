#include "jobs/select/mixing.hpp"

#include <algorithm>

#include "jobs/select/words/word_hasher.hpp"

namespace lmprep {
namespace {

class SplitMix64 {
 public:
  explicit SplitMix64(std::uint64_t state) : state_(state) {}

  /// Numbers of the last, incomplete round of `count` are passed over, so that all results are equally
  /// likely.
  std::uint64_t below(std::uint64_t count) {
    while (true) {
      state_ += 0x9E3779B97F4A7C15;
      const std::uint64_t number = scramble(state_);
      const std::uint64_t rest = number % count;
      if (number - rest <= UINT64_MAX - (count - 1)) return rest;
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace

void shuffle_rows(std::span<std::uint64_t> rows, std::uint64_t seed) {
  SplitMix64 random(seed);
  for (std::size_t count = rows.size(); count > 1; --count)
    std::swap(rows[count - 1], rows[random.below(count)]);
}

Draw draw_rows(std::vector<std::uint64_t> rows, const RowSizes& sizes, std::uint64_t share,
               std::uint64_t seed, std::size_t input) {
  std::uint64_t tokens = 0;
  for (const std::uint64_t row : rows) tokens += sizes.text_tokens(row);
  shuffle_rows(rows, seed + (std::uint64_t{input + 1} << 48));
  std::size_t taken = 0;
  for (std::uint64_t drawn = 0; drawn < share % tokens; ++taken) drawn += sizes.text_tokens(rows[taken]);
  rows.resize(taken);
  std::ranges::sort(rows);
  return {share / tokens, std::move(rows)};
}

}  // namespace lmprep
