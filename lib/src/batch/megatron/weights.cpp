#include "batch/megatron/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "lmprep/options.hpp"

namespace lmprep::megatron {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// NumPy's pairwise sum: halves down to blocks of 128, and eight running sums within a block.
double pairwise_sum(std::span<const double> values) {
  constexpr std::size_t kLanes = 8;
  constexpr std::size_t kBlock = 128;
  if (values.size() > kBlock) {
    const std::size_t half = values.size() / 2 / kLanes * kLanes;
    return pairwise_sum(values.first(half)) + pairwise_sum(values.subspan(half));
  }
  const std::size_t in_lanes = values.size() / kLanes * kLanes;
  std::array<double, kLanes> lanes = {};
  for (std::size_t i = 0; i < in_lanes; ++i) lanes[i % kLanes] += values[i];
  const double low = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  const double high = (lanes[4] + lanes[5]) + (lanes[6] + lanes[7]);
  const std::span<const double> rest = values.subspan(in_lanes);
  return std::accumulate(rest.begin(), rest.end(), low + high);
}

/// The runs of digits and dots. Anything else only separates them, so "98/1/1" will do.
std::vector<double> numbers_in_split(std::string_view split) {
  constexpr std::string_view kInNumber = ".0123456789";
  std::vector<double> numbers;
  for (std::size_t begin = split.find_first_of(kInNumber); begin != std::string_view::npos;) {
    const std::size_t end = split.find_first_not_of(kInNumber, begin);
    numbers.push_back(parse_number<double>("a share in split", split.substr(begin, end - begin)));
    begin = split.find_first_of(kInNumber, end);
  }
  return numbers;
}

}  // namespace

std::vector<double> normalized(std::span<const double> values) {
  const double sum = pairwise_sum(values);
  std::vector<double> shares;
  for (const double value : values) shares.push_back(value / sum);
  return shares;
}

SplitRange::SplitRange(std::string_view split, SplitPart part) {
  constexpr std::size_t kParts = 3;
  std::vector<double> numbers = numbers_in_split(split.empty() ? "1" : split);
  require(numbers.size() <= kParts && pairwise_sum(numbers) > 0,
          fmt::format("split takes the shares of train, valid and test, such as '969,30,1', not '{}'; part "
                      "chooses among them",
                      split));
  numbers.resize(kParts);
  const std::vector<double> shares = normalized(numbers);
  for (std::size_t i = 0; i <= static_cast<std::size_t>(part); ++i) {
    begin_ = end_;
    end_ += shares[i];
  }
  require(end_ > begin_, fmt::format("the part '{}' has no share; give it one, as in split='969,30,1'",
                                     spelled(part, "train valid test")));
}

SentenceRange SplitRange::within(std::uint64_t sentences) const {
  const auto bound = [&](double share) {
    const double rounded = std::nearbyint(share * static_cast<double>(sentences));  // halves go to even
    return std::min(static_cast<std::uint64_t>(rounded), sentences);
  };
  return {bound(begin_), bound(end_)};
}

BlendPicker::BlendPicker(std::vector<double> weights, std::uint64_t samples)
    : weights_(std::move(weights)), taken_(weights_.size()), samples_(static_cast<double>(samples)) {
  constexpr std::size_t kFewDatasets = 48;
  if (weights_.size() <= kFewDatasets) return;
  const std::size_t players = std::bit_ceil(weights_.size());
  weights_.resize(players);
  taken_.resize(players, kInfinity);  // as if retired
  matches_.resize(players);
  for (std::size_t dataset = 0; dataset < players; ++dataset) matches_.push_back({dataset, kInfinity});
}

// lib/CMakeLists.txt keeps the compiler from fusing the product and the difference, which would round once.
double BlendPicker::lag_of(std::size_t dataset, double total) const {
  return weights_[dataset] * total - taken_[dataset];
}

std::size_t BlendPicker::compare_all(double total) const {
  std::size_t chosen = 0;
  double greatest_lag = -kInfinity;
  for (std::size_t dataset = 0; dataset < weights_.size(); ++dataset) {
    const double lag = lag_of(dataset, total);
    if (lag <= greatest_lag) continue;
    greatest_lag = lag;
    chosen = dataset;
  }
  return chosen;
}

// The two matches below it may have run out too.
void BlendPicker::play(std::size_t match, double total) {
  const Match& left = matches_[2 * match];
  const Match& right = matches_[2 * match + 1];
  if (left.holds_until < total) play(2 * match, total);
  if (right.holds_until < total) play(2 * match + 1, total);

  const bool right_wins = lag_of(right.winner, total) > lag_of(left.winner, total);
  const std::size_t winner = right_wins ? right.winner : left.winner;
  const std::size_t loser = right_wins ? left.winner : right.winner;
  const double gain = weights_[loser] - weights_[winner];
  // Rounding never makes the smaller of two products the larger.
  const bool wins_every_tie = !right_wins && gain <= 0 && taken_[winner] <= taken_[loser];
  double holds_until = kInfinity;
  if (!wins_every_tie && taken_[loser] != kInfinity) {
    // A lag is off by at most 2^-52 of its larger term, now and at any later time.
    const double terms = (weights_[winner] + weights_[loser]) * samples_ + taken_[winner] + taken_[loser];
    const double lead = lag_of(winner, total) - lag_of(loser, total) - terms * 0x1p-48;
    if (lead <= 0) holds_until = total;
    if (lead > 0 && gain > 0) holds_until = total + lead / gain;
  }
  matches_[match] = {winner, std::min({holds_until, left.holds_until, right.holds_until})};
}

std::size_t BlendPicker::next() {
  const double total = std::max(total_, 1.0);
  std::size_t chosen = 0;
  if (matches_.empty()) {
    chosen = compare_all(total);
  } else {
    play(1, total);
    chosen = matches_[1].winner;
    for (std::size_t match = (weights_.size() + chosen) / 2; match != 0; match /= 2)
      matches_[match].holds_until = 0;
  }
  taken_[chosen] += 1;
  total_ += 1;
  return chosen;
}

void BlendPicker::retire(std::size_t dataset) { taken_[dataset] = kInfinity; }

}  // namespace lmprep::megatron
