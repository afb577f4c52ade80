#include "jobs/select/mixing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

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

void shuffle_rows(std::span<std::uint64_t> picks, std::uint64_t seed, const std::stop_token& stop) {
  SplitMix64 random(seed);
  for (std::size_t count = picks.size(); count > 1; --count) {
    heed_stop(stop, count);
    std::swap(picks[count - 1], picks[random.below(count)]);
  }
}

std::vector<std::uint64_t> shares_of_tokens(std::span<const std::uint64_t> available,
                                            std::vector<double> weights,
                                            std::optional<std::uint64_t> tokens) {
  if (weights.empty()) weights.assign(available.begin(), available.end());
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  double total = tokens ? static_cast<double>(*tokens) : HUGE_VAL;
  for (std::size_t input = 0; input < weights.size() && !tokens; ++input) {
    if (weights[input] != 0)
      total = std::min(total, static_cast<double>(available[input]) / (weights[input] / sum));
  }
  std::vector<std::uint64_t> shares;
  for (const double weight : weights)
    shares.push_back(weight == 0 ? 0 : static_cast<std::uint64_t>(std::llround(total * (weight / sum))));
  return shares;
}

Draw draw_rows(std::vector<std::uint64_t> picks, const RowSizes& sizes, const DrawRequest& request) {
  std::uint64_t tokens = 0;
  for (const std::uint64_t pick : picks) tokens += sizes.text_tokens(pick);
  shuffle_rows(picks, request.seed + (std::uint64_t{request.input + 1} << 48), request.stop);
  std::uint64_t lacking = request.share % tokens;
  std::size_t taken = 0;
  for (std::size_t next = 0; next < picks.size() && lacking != 0; ++next) {
    const std::uint64_t own = sizes.text_tokens(picks[next]);
    if (own <= lacking + tolerance_of(request.share)) {
      picks[taken++] = picks[next];
      lacking -= std::min(own, lacking);
    } else if (request.shorten) {
      if (const auto shorter = request.shorten(picks[next], lacking)) picks[taken++] = *shorter;
      break;
    }
  }
  picks.resize(taken);
  const RowPieces& pieces = sizes.pieces();
  const auto place_of = [&](std::uint64_t pick) {
    return is_piece(pick) ? std::pair(pieces[pick].row, pieces[pick].begin) : std::pair(pick, 0U);
  };
  std::ranges::sort(picks, {}, place_of);
  return {request.share / tokens, std::move(picks)};
}

}  // namespace lmprep
