#include "lmprep/loader.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "batch/planner.hpp"

namespace lmprep {

struct Epoch::Schedule {
  std::shared_ptr<const BatchPlan> plan;
  Order batches;  ///< Of all ranks, which take turns from `start.batches_done` on.
  LoaderState start;
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
};

std::size_t Epoch::size() const {
  return divide_up(schedule_->batches.size() - schedule_->start.batches_done, schedule_->world_size);
}

Batch Epoch::operator[](std::size_t step) const {
  if (step >= size())
    throw Error(ErrorKind::usage, fmt::format("there is no batch {} among {}", step, size()));
  const std::uint64_t turn = state_after(step).batches_done + schedule_->rank;
  return turn < schedule_->batches.size() ? schedule_->plan->collate(schedule_->batches[turn]) : Batch{};
}

std::uint64_t Epoch::skipped() const { return schedule_->plan->skipped(); }

LoaderState Epoch::state_after(std::size_t steps) const {
  if (steps > size())
    throw Error(ErrorKind::usage, fmt::format("{} batches cannot be done when there are {}", steps, size()));
  LoaderState state = schedule_->start;
  state.batches_done =
      std::min<std::uint64_t>(state.batches_done + steps * schedule_->world_size, schedule_->batches.size());
  return state;
}

Epoch Loader::epoch(std::uint32_t number, const std::stop_token& stop) const {
  const LoaderOptions& options = planner_->options();
  if (number == 0) throw Error(ErrorKind::usage, "epochs are counted from 1");
  if (options.shuffle && number > UINT32_MAX - options.seed)
    throw Error(ErrorKind::usage, "seed + epoch must fit 32 bits, as NumPy's seeds do");

  std::shared_ptr<const BatchPlan> plan = planner_->plan_for(number, stop);
  Order batches = options.shuffle ? numpy_permutation(plan->batches(), options.seed + number, stop)
                                  : natural_order(plan->batches());
  // 53 bits pass unharmed through any JSON reader.
  const LoaderState start{.epoch = number,
                          .fingerprint = hash_block(bytes_of(batches), plan->fingerprint) >> 11};
  return Epoch(std::make_shared<Epoch::Schedule>(
      Epoch::Schedule{std::move(plan), std::move(batches), start, options.rank, options.world_size}));
}

Epoch Loader::resume(const LoaderState& state, const std::stop_token& stop) const {
  if (state.version != LoaderState::kVersion) {
    throw Error(ErrorKind::data,
                fmt::format("the loader's state has version {}, but this lmprep reads version {}",
                            state.version, LoaderState::kVersion));
  }
  auto schedule = std::make_shared<Epoch::Schedule>(*epoch(state.epoch, stop).schedule_);
  if (state.fingerprint != schedule->start.fingerprint || state.batches_done > schedule->batches.size()) {
    throw Error(ErrorKind::data,
                "the loader's state belongs to other batches: the data, the seed or the batch sizes have "
                "changed; restore them, or start the epoch anew",
                schedule->plan->directory);
  }
  schedule->start = state;
  return Epoch(std::move(schedule));
}

}  // namespace lmprep
