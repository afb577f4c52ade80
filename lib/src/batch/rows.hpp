// What the loaders with batches of one shape have in common: their schedule, and their positions.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string_view>

#include "base/require.hpp"
#include "batch/deal.hpp"
#include "batch/fingerprint.hpp"
#include "lmprep/batches.hpp"

namespace lmprep {

template <class Rows>
struct SampleBatches<Rows>::Schedule {
  Deal deal;
  std::uint32_t epoch = 1;
  std::uint64_t fingerprint = 0;
  std::uint64_t files_digest = 0;
  /// Keeps alive all that it reads.
  std::function<Rows(Turn)> collate;
};

template <class Rows>
std::size_t SampleBatches<Rows>::size() const {
  return schedule_->deal.steps();
}

template <class Rows>
Rows SampleBatches<Rows>::operator[](std::size_t step) const {
  return schedule_->collate(schedule_->deal.turn(step));
}

template <class Rows>
SampleState SampleBatches<Rows>::state_after(std::size_t steps) const {
  return {.epoch = schedule_->epoch,
          .consumed_samples = schedule_->deal.done_after(steps),
          .fingerprint = schedule_->fingerprint,
          .files_digest = schedule_->files_digest};
}

/// What is left of `schedule` after `state`. `deciders` names all that its fingerprint covers.
template <class Schedule>
std::shared_ptr<const Schedule> rest_after(Schedule schedule, const SampleState& state,
                                           std::string_view deciders) {
  check_state_version(state.version, SampleState::kVersion);
  if (state.fingerprint != schedule.fingerprint || state.epoch != schedule.epoch ||
      files_digests_contradict(state.files_digest, schedule.files_digest)) {
    throw Error(ErrorKind::data,
                fmt::format("the loader's state belongs to other samples: {} have changed; restore them, or "
                            "start without the state",
                            deciders));
  }
  if (state.consumed_samples > schedule.deal.items) {
    throw Error(ErrorKind::data,
                fmt::format("the loader's state has consumed {} samples, but there are only {}",
                            state.consumed_samples, schedule.deal.items));
  }
  schedule.deal.done = state.consumed_samples;
  return std::make_shared<const Schedule>(std::move(schedule));
}

/// Attention kernels count a batch's tokens in 32 bits.
inline void check_batch_shape(std::uint32_t batch_size, std::uint32_t sequence_length) {
  require(sequence_length != 0, "sequence_length must be at least 1");
  require(batch_size != 0, "batch_size must be at least 1");
  require(std::uint64_t{batch_size} * sequence_length <= INT32_MAX,
          fmt::format("batch_size times sequence_length must not be above {}", INT32_MAX));
}

/// Counts from 0 between each two neighbouring `bounds`.
inline void count_positions_within(std::span<const std::int32_t> bounds, std::span<std::int64_t> positions) {
  for (std::size_t i = 1; i < bounds.size(); ++i)
    std::iota(positions.begin() + bounds[i - 1], positions.begin() + bounds[i], std::int64_t{0});
}

}  // namespace lmprep
