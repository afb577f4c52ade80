#include "jobs/select/choice/mixing.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "jobs/select/words/word_hasher.hpp"

namespace lmprep {
namespace {

/// The random partners of Fisher and Yates' swaps, from the last swap to the first.
///
/// SplitMix64's state only counts, so it runs backwards as well as forwards. But a number in the last,
/// incomplete round of its modulus is passed over, so that all results are equally likely, and that shifts
/// all later ones. A pass forwards finds those: about six in 15 billion rows.
class ReversedSwaps {
 public:
  ReversedSwaps(std::uint64_t rows, std::uint64_t seed, const std::stop_token& stop) : state_(seed) {
    for (std::uint64_t count = rows; count > 1;) {
      heed_stop(stop, count);
      state_ += kStep;
      const std::uint64_t number = scramble(state_);
      const std::uint64_t last_round = UINT64_MAX - (count - 1);
      if (number > last_round && number - number % count > last_round) {
        passed_over_.push_back(state_);
      } else {
        --count;
      }
    }
  }

  /// For the counts from 2 up to the number of rows, in turn.
  std::uint64_t below(std::uint64_t count) {
    for (; !passed_over_.empty() && passed_over_.back() == state_; state_ -= kStep) passed_over_.pop_back();
    const std::uint64_t number = scramble(state_);
    state_ -= kStep;
    return number % count;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;

  std::uint64_t state_;
  std::vector<std::uint64_t> passed_over_;
};

}  // namespace

// The swaps give the row at each position. Made in the opposite order, they give the inverse. A swap's last
// row is then still untouched, so the array needs no initial values.
NumberArray shuffled_positions(std::uint64_t rows, std::uint64_t seed, const std::stop_token& stop) {
  NumberArray positions(rows, rows);
  if (rows != 0) positions.set(0, 0);
  ReversedSwaps swaps(rows, seed, stop);
  std::array<std::uint64_t, 64> partners = {};
  for (std::uint64_t first = 1; first < rows; first += partners.size()) {
    heed_stop(stop, first - 1);
    const std::uint64_t count = std::min<std::uint64_t>(partners.size(), rows - first);
    for (std::uint64_t i = 0; i < count; ++i) {
      partners[i] = swaps.below(first + i + 1);
      positions.prefetch(partners[i]);
    }
    for (std::uint64_t i = 0; i < count; ++i) {
      if (partners[i] != first + i) positions.set(first + i, positions[partners[i]]);
      positions.set(partners[i], first + i);
    }
  }
  return positions;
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
  shares.reserve(weights.size());
  for (const double weight : weights)
    shares.push_back(weight == 0 ? 0 : static_cast<std::uint64_t>(std::llround(total * (weight / sum))));
  return shares;
}

}  // namespace lmprep
