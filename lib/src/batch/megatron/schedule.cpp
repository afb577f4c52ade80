#include "batch/megatron/schedule.hpp"

#include <numeric>

#include "base/bytes.hpp"

namespace lmprep::megatron {
namespace {

/// In integers, so that one more sample adds 0 or 1 however many there are.
std::uint64_t rounded_share(std::uint64_t samples, std::uint64_t share) {
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 62;
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(samples) * share + kHalf) >> 63);
}

}  // namespace

// Returns the group's weight.
double Schedule::Phase::divide(std::span<const double> weights, std::size_t begin, std::size_t end) {
  if (end - begin == 1) return weights[begin];
  const std::size_t middle = std::midpoint(begin, end);
  const double first_half = divide(weights, begin, middle);
  const double whole = first_half + divide(weights, middle, end);
  shares[middle] = static_cast<std::uint64_t>(first_half / whole * 0x1p63);
  return whole;
}

void Schedule::Phase::count(std::uint64_t samples, std::size_t begin, std::size_t end,
                            std::vector<std::uint64_t>& taken) const {
  if (end - begin == 1) {
    taken[first_draws[begin].dataset] += samples;
    return;
  }
  const std::size_t middle = std::midpoint(begin, end);
  const std::uint64_t in_first_half = rounded_share(samples, shares[middle]);
  count(in_first_half, begin, middle, taken);
  count(samples - in_first_half, middle, end, taken);
}

Schedule::Schedule(std::span<const Mix> mixes, std::vector<std::uint64_t> taken) {
  for (const Mix& mix : mixes) {
    if (!phases_.empty()) {
      const Phase& before = phases_.back();
      before.count(mix.first_sample - first_samples_.back(), 0, before.first_draws.size(), taken);
    }
    first_samples_.push_back(mix.first_sample);
    Phase& phase = phases_.emplace_back();
    for (const std::uint32_t dataset : mix.datasets) phase.first_draws.push_back({dataset, taken[dataset]});
    phase.shares.resize(mix.weights.size());
    phase.divide(mix.weights, 0, mix.weights.size());
  }
}

Draw Schedule::draw(std::uint64_t sample) const {
  const std::size_t number = part_holding(first_samples_, sample);
  const Phase& phase = phases_[number];
  std::uint64_t before = sample - first_samples_[number];  // in the group at hand
  std::size_t begin = 0;
  for (std::size_t end = phase.first_draws.size(); end - begin > 1;) {
    const std::size_t middle = std::midpoint(begin, end);
    const std::uint64_t in_first_half = rounded_share(before, phase.shares[middle]);
    if (rounded_share(before + 1, phase.shares[middle]) != in_first_half) {
      before = in_first_half;
      end = middle;
    } else {
      before -= in_first_half;
      begin = middle;
    }
  }
  return {phase.first_draws[begin].dataset, phase.first_draws[begin].number + before};
}

}  // namespace lmprep::megatron
