#include "lmprep/loader.hpp"

#include <array>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "batch/deal.hpp"
#include "batch/fairseq/planner.hpp"

namespace lmprep {

struct Epoch::Schedule {
  std::shared_ptr<const BatchPlan> plan;
  Order batches;  ///< Of all ranks.
  Deal deal;
  std::uint32_t epoch = 1;
  std::uint64_t fingerprint = 0;
  /// What the first release gave this epoch, which leaves out the ids.
  std::uint64_t older_fingerprint = 0;
};

std::size_t Epoch::size() const { return schedule_->deal.steps(); }

Batch Epoch::operator[](std::size_t step) const {
  const Turn turn = schedule_->deal.turn(step);
  return turn.count != 0 ? schedule_->plan->collate(schedule_->batches[turn.first]) : Batch{};
}

std::uint64_t Epoch::skipped() const { return schedule_->plan->skipped(); }

const std::vector<Message>& Epoch::warnings() const { return schedule_->plan->warnings; }

LoaderState Epoch::state_after(std::size_t steps) const {
  return {.epoch = schedule_->epoch,
          .batches_done = schedule_->deal.done_after(steps),
          .fingerprint = schedule_->fingerprint};
}

Epoch Loader::epoch(std::uint32_t number, const std::stop_token& stop) const {
  const LoaderOptions& options = planner_->options();
  const EpochShuffle shuffle(number, options.seed, options.shuffle);
  std::shared_ptr<const BatchPlan> plan = planner_->plan_for(number, stop);
  Order batches = shuffle.order_of(plan->batches(), stop);
  const Deal deal{.items = batches.size(),
                  .rank = options.rank,
                  .world_size = options.world_size,
                  .drop_last = options.drop_last};
  const std::uint64_t of_batches = hash_block(bytes_of(batches), plan->fingerprint);
  const std::uint64_t with_ids = hash_block(bytes_of(std::array{plan->ids_fingerprint}), of_batches);
  constexpr int kSpareBits = 11;  // 53 bits pass unharmed through any JSON reader
  return Epoch(std::make_shared<Epoch::Schedule>(Epoch::Schedule{
      .plan = std::move(plan),
      .batches = std::move(batches),
      .deal = deal,
      .epoch = number,
      .fingerprint = with_ids >> kSpareBits,
      .older_fingerprint = of_batches >> kSpareBits,
  }));
}

const std::vector<Message>& Loader::warnings() const { return planner_->warnings(); }
std::int64_t Loader::pad() const { return pad_of(planner_->options()); }
std::int64_t Loader::eos() const { return eos_of(planner_->options()); }

Epoch Loader::resume(const LoaderState& state, const std::stop_token& stop) const {
  check_state_version(state.version, LoaderState::kVersion);
  auto schedule = std::make_shared<Epoch::Schedule>(*epoch(state.epoch, stop).schedule_);
  const bool same_batches =
      state.fingerprint == schedule->fingerprint || state.fingerprint == schedule->older_fingerprint;
  if (!same_batches || state.batches_done > schedule->batches.size()) {
    throw Error(ErrorKind::data,
                "the loader's state belongs to other batches: the data, the seed or the batch sizes have "
                "changed; restore them, or start the epoch anew",
                schedule->plan->directory);
  }
  schedule->deal.done = state.batches_done;
  return Epoch(std::move(schedule));
}

}  // namespace lmprep
