#include "lmprep/loader.hpp"

#include <fmt/core.h>

#include <array>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "batch/planner.hpp"

namespace lmprep {

struct Epoch::Schedule {
  std::shared_ptr<const BatchPlan> plan;
  Order batches;  ///< Of all ranks, which take turns from `start.batches_done` on.
  LoaderState start;
  /// What the first release gave this epoch, which leaves out the ids.
  std::uint64_t older_fingerprint = 0;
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

const std::vector<Message>& Epoch::warnings() const { return schedule_->plan->warnings; }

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
  const std::uint64_t of_batches = hash_block(bytes_of(batches), plan->fingerprint);
  const std::uint64_t with_ids = hash_block(bytes_of(std::array{plan->ids_fingerprint}), of_batches);
  constexpr int kSpareBits = 11;  // 53 bits pass unharmed through any JSON reader
  return Epoch(std::make_shared<Epoch::Schedule>(Epoch::Schedule{
      .plan = std::move(plan),
      .batches = std::move(batches),
      .start = {.epoch = number, .fingerprint = with_ids >> kSpareBits},
      .older_fingerprint = of_batches >> kSpareBits,
      .rank = options.rank,
      .world_size = options.world_size,
  }));
}

const std::vector<Message>& Loader::warnings() const { return planner_->warnings(); }

Epoch Loader::resume(const LoaderState& state, const std::stop_token& stop) const {
  if (state.version != LoaderState::kVersion) {
    throw Error(ErrorKind::data,
                fmt::format("the loader's state has version {}, but this lmprep reads version {}",
                            state.version, LoaderState::kVersion));
  }
  auto schedule = std::make_shared<Epoch::Schedule>(*epoch(state.epoch, stop).schedule_);
  const bool same_batches =
      state.fingerprint == schedule->start.fingerprint || state.fingerprint == schedule->older_fingerprint;
  if (!same_batches || state.batches_done > schedule->batches.size()) {
    throw Error(ErrorKind::data,
                "the loader's state belongs to other batches: the data, the seed or the batch sizes have "
                "changed; restore them, or start the epoch anew",
                schedule->plan->directory);
  }
  schedule->start.batches_done = state.batches_done;
  return Epoch(std::move(schedule));
}

}  // namespace lmprep
