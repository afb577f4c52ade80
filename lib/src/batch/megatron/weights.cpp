#include "batch/megatron/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "lmprep/options.hpp"

namespace lmprep::megatron {
namespace {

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

// lib/CMakeLists.txt keeps the compiler from fusing the product and the difference, which would round once.
std::size_t BlendPicker::next() {
  const double total = std::max(total_, 1.0);
  std::size_t chosen = 0;
  double greatest_lag = -std::numeric_limits<double>::infinity();
  for (std::size_t dataset = 0; dataset < weights_.size(); ++dataset) {
    const double lag = weights_[dataset] * total - taken_[dataset];
    if (lag <= greatest_lag) continue;
    greatest_lag = lag;
    chosen = dataset;
  }
  taken_[chosen] += 1;
  total_ += 1;
  return chosen;
}

void BlendPicker::retire(std::size_t dataset) { taken_[dataset] = std::numeric_limits<double>::infinity(); }

}  // namespace lmprep::megatron
