#include "batch/megatron/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/bytes.hpp"

namespace lmprep::megatron {

// In integers, so that one more sample adds 0 or 1 however many there are.
std::uint64_t Schedule::Halving::first_half_of(std::uint64_t samples) const {
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(samples) * share + remainder) >> 63);
}

// Returns the group's weight.
double Schedule::Phase::divide(std::span<const double> weights, std::size_t begin, std::size_t end) {
  if (end - begin == 1) return weights[begin];
  const std::size_t middle = std::midpoint(begin, end);
  const double first_half = divide(weights, begin, middle);
  const double whole = first_half + divide(weights, middle, end);
  halvings[middle].share = whole > 0 ? static_cast<std::uint64_t>(first_half / whole * 0x1p63) : 0;
  return whole;
}

void Schedule::Phase::advance(std::uint64_t samples, std::size_t begin, std::size_t end) {
  if (end - begin == 1) {
    first_draws[begin].number += samples;
    return;
  }
  const std::size_t middle = std::midpoint(begin, end);
  Halving& halving = halvings[middle];
  const std::uint64_t in_first_half = halving.first_half_of(samples);
  halving.remainder = (samples * halving.share + halving.remainder) % kWhole;
  advance(in_first_half, begin, middle);
  advance(samples - in_first_half, middle, end);
}

Schedule::Schedule(std::span<const Mix> mixes, std::vector<std::uint64_t> taken) {
  for (const Mix& mix : mixes) {
    Phase phase;
    if (!phases_.empty()) {
      phase = phases_.back();
      phase.advance(mix.first_sample - first_samples_.back(), 0, phase.first_draws.size());
      for (const Draw& draw : phase.first_draws) taken[draw.dataset] = draw.number;
    }
    if (!std::ranges::equal(phase.first_draws, mix.datasets, {}, &Draw::dataset)) {
      phase = {.halvings = std::vector<Halving>(mix.datasets.size())};
      for (const std::uint32_t dataset : mix.datasets) phase.first_draws.push_back({dataset, taken[dataset]});
    }
    phase.divide(mix.weights, 0, mix.weights.size());
    first_samples_.push_back(mix.first_sample);
    phases_.push_back(std::move(phase));
  }
}

Draw Schedule::draw(std::uint64_t sample) const {
  const std::size_t number = part_holding(first_samples_, sample);
  const Phase& phase = phases_[number];
  std::uint64_t before = sample - first_samples_[number];  // in the group at hand
  std::size_t begin = 0;
  for (std::size_t end = phase.first_draws.size(); end - begin > 1;) {
    const std::size_t middle = std::midpoint(begin, end);
    const Halving& halving = phase.halvings[middle];
    const std::uint64_t in_first_half = halving.first_half_of(before);
    if (halving.first_half_of(before + 1) != in_first_half) {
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
