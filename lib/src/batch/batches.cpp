#include "lmprep/batches.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/require.hpp"
#include "batch/epoch_plan.hpp"
#include "batch/fingerprint.hpp"
#include "lmprep/loader.hpp"
#include "lmprep/packed_loader.hpp"
#include "lmprep/token_loader.hpp"

namespace lmprep {
namespace {

const char* plural_of(ItemKind kind) { return kind == ItemKind::batches ? "batches" : "samples"; }

void check_state_version(const LoaderState& state) {
  if (state.version == LoaderState::kVersion) return;
  throw Error(ErrorKind::data,
              fmt::format("the loader's state has version {}, but this lmprep reads version {}",
                          state.version, LoaderState::kVersion));
}

/// The hashes of the state that has taken `done` items.
ResumeKey::Change hashes_after(std::uint64_t done, const ResumeKey& key) {
  const auto ahead = std::ranges::lower_bound(key.changes, done, {}, &ResumeKey::Change::after);
  if (ahead != key.changes.begin()) return *std::prev(ahead);
  return {.fingerprint = key.fingerprint, .files_digest = key.files_digest};
}

/// How many of the epoch's `items` lie before the state. Throws if it is the state of other items.
std::uint64_t items_before(const LoaderState& state, const ResumeKey& key, std::uint64_t items) {
  const auto refuse = [&](const std::string& cause) {
    return Error(ErrorKind::data,
                 fmt::format("the loader's state belongs to other {}: {}", plural_of(key.counted), cause));
  };
  std::uint64_t done = key.counted == ItemKind::batches ? state.batches_done : state.consumed_samples;
  std::uint64_t before_change = key.fingerprint;
  for (const ResumeKey::Change& change : key.changes) {
    if (change.after < done && state.fingerprint == before_change) {
      throw refuse(
          fmt::format("it has consumed {} samples without the change of the mix at sample {}; move "
                      "that change in the schedule to {} or later",
                      done, change.after, done));
    }
    before_change = change.fingerprint;
  }

  const ResumeKey::Change expected = hashes_after(done, key);
  const bool is_current = state.fingerprint == expected.fingerprint;
  const bool is_known = is_current || state.fingerprint == key.older_fingerprint;
  if (!is_known || files_digests_contradict(state.files_digest, expected.files_digest)) {
    throw refuse(
        fmt::format("{} have changed; restore them, or start without the state{}", key.covers, key.advice));
  }

  if (!is_current) {
    const std::vector<std::uint32_t>& left_out = key.older_items_left_out;
    done -= static_cast<std::uint64_t>(std::lower_bound(left_out.begin(), left_out.end(), done) -
                                       left_out.begin());
  }
  if (done > items) throw refuse(fmt::format("it has consumed {}, but there are only {}", done, items));
  return done;
}

/// A loop over such an epoch would train or validate on nothing, and not notice.
void refuse_epoch_without_steps(const Sampler& sampler, ItemKind counted) {
  if (sampler.items == 0 || sampler.steps() != 0) return;
  const char* limit = counted == ItemKind::batches ? "world_size" : "batch_size times world_size";
  throw Error(ErrorKind::data,
              fmt::format("there is no batch, since {} {} are fewer than {}; lower that, or load more data",
                          sampler.items, plural_of(counted), limit));
}

template <class Rows>
EpochPlan<Rows> plan_whole_epoch(const std::shared_ptr<const EpochPlanner<Rows>>& planner,
                                 std::uint32_t epoch, const std::stop_token& stop) {
  require(epoch != 0, "epochs are counted from 1");
  EpochPlan<Rows> plan =
      reporting_lack_of_memory(kIndexNeedsMemory, [&] { return planner->plan(epoch, stop); });
  refuse_epoch_without_steps(plan.sampler, plan.key.counted);
  plan.epoch = epoch;
  plan.planner = planner;
  return plan;
}

}  // namespace

std::optional<std::int64_t> given_delimiter(std::optional<std::uint32_t> delimiter, std::string_view keyword,
                                            std::optional<std::int64_t> by_keyword) {
  if (!delimiter) return by_keyword;
  require(!by_keyword || *by_keyword == *delimiter,
          fmt::format("delimiter and {} are two names for one id; set only one", keyword));
  return *delimiter;
}

template <class Rows>
Batches<Rows>::Batches(EpochPlan<Rows> plan)
    : plan_(std::make_shared<const EpochPlan<Rows>>(std::move(plan))) {}

template <class Rows>
std::size_t Batches<Rows>::size() const {
  return plan_->sampler.steps();
}

template <class Rows>
Rows Batches<Rows>::operator[](std::size_t step) const {
  const ItemRange items = plan_->sampler.items_of(step);
  return reporting_lack_of_memory(kBatchNeedsMemory, [&] { return plan_->collate(items); });
}

template <class Rows>
Trace Batches<Rows>::trace(std::size_t step) const {
  const ItemRange items = plan_->sampler.items_of(step);
  return reporting_lack_of_memory(kBatchNeedsMemory, [&] { return trace_of(plan_->locate(items)); });
}

template <class Rows>
LoaderState Batches<Rows>::state_after(std::size_t steps) const {
  const ResumeKey& key = plan_->key;
  const std::uint64_t done = plan_->sampler.done_after(steps);
  const ResumeKey::Change hashes = hashes_after(done, key);
  return {.epoch = plan_->epoch,
          .batches_done = key.counted == ItemKind::batches ? done : 0,
          .consumed_samples = key.counted == ItemKind::samples ? done : 0,
          .fingerprint = hashes.fingerprint,
          .files_digest = hashes.files_digest};
}

template <class Rows>
std::uint64_t Batches<Rows>::skipped() const {
  return plan_->skipped;
}

template <class Rows>
const std::vector<Message>& Batches<Rows>::warnings() const {
  return plan_->warnings;
}

template <class Rows>
Batches<Rows> BatchLoader<Rows>::epoch(std::uint32_t number, const std::stop_token& stop) const {
  return Batches<Rows>(plan_whole_epoch(planner_, number, stop));
}

template <class Rows>
Batches<Rows> BatchLoader<Rows>::resume(const LoaderState& state, const std::stop_token& stop) const {
  check_state_version(state);
  EpochPlan<Rows> plan = plan_whole_epoch(planner_, state.epoch, stop);
  plan.sampler.done = items_before(state, plan.key, plan.sampler.items);
  return Batches<Rows>(std::move(plan));
}

template <class Rows>
std::optional<std::int64_t> BatchLoader<Rows>::delimiter() const {
  return planner_->delimiter();
}

template <class Rows>
const std::vector<Message>& BatchLoader<Rows>::warnings() const {
  return planner_->warnings();
}

template class Batches<Batch>;
template class Batches<PackedBatch>;
template class Batches<TokenBatch>;
template class BatchLoader<Batch>;
template class BatchLoader<PackedBatch>;
template class BatchLoader<TokenBatch>;

}  // namespace lmprep
