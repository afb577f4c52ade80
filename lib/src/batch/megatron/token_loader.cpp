#include "lmprep/token_loader.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "batch/epoch_plan.hpp"
#include "batch/megatron/collate.hpp"
#include "batch/opening.hpp"
#include "batch/rows.hpp"
#include "dataset/mapped/internals.hpp"

namespace lmprep {
namespace {

void check_weights(const std::vector<std::string>& data, const std::vector<double>& weights) {
  require(weights.size() == data.size(),
          fmt::format("there are {} weights for {} datasets", weights.size(), data.size()));
  for (std::size_t i = 0; i < data.size(); ++i) {
    require(weights[i] > 0, fmt::format("the weight of {} is {}; make it positive, or leave the dataset out",
                                        data[i], weights[i]));
  }
  require(std::isfinite(std::accumulate(weights.begin(), weights.end(), 0.0)),
          "the weights must have a finite sum");
}

void check_blend_options(const TokenLoaderOptions& options) {
  constexpr double kMostSurplus = 1;  // which also keeps a dataset's tokens within 64 bits
  require(!options.data.empty(), "data must name at least one dataset");
  require(options.data.size() < INT16_MAX, fmt::format("a blend has fewer than {} datasets", INT16_MAX));
  require(options.mid_level_dataset_surplus >= 0 && options.mid_level_dataset_surplus <= kMostSurplus,
          "mid_level_dataset_surplus must be from 0 to 1");
  if (options.weights.empty()) return;
  check_weights(options.data, options.weights);
  require(options.num_samples.has_value(),
          "weights need num_samples, which decides how often each dataset repeats");
}

void check_run_length(const TokenLoaderOptions& options) {
  constexpr std::uint64_t kMostSamples = std::uint64_t{1}
                                         << 53;  // which a state keeps through any JSON reader
  require(options.num_samples != 0U, "num_samples must be at least 1");
  const std::uint64_t least = options.num_samples.value_or(1);
  const std::uint64_t total = options.total_samples.value_or(least);
  require(total >= least, fmt::format("total_samples extends the run, so it must be at least {}", least));
  require(total <= kMostSamples, fmt::format("a run must not have more than {} samples", kMostSamples));
}

void check_schedule(const std::vector<MixChange>& schedule) {
  std::uint64_t before = 0;
  for (const MixChange& change : schedule) {
    require(change.first_sample != 0,
            "the schedule cannot change the mix at sample 0; give that mix as data");
    require(change.first_sample > before, "the samples of the schedule must ascend");
    require(!change.data.empty(),
            fmt::format("the schedule names no dataset at sample {}", change.first_sample));
    check_weights(change.data, change.weights);
    before = change.first_sample;
  }
}

/// A split goes by position, so a row's copies, or a document's pieces, would lie on both sides of it.
void refuse_leaking_split(const Dataset& dataset) {
  for (const DatasetInfo& shard : DatasetInternals::shards(dataset)) {
    if (shard.record() == nullptr) continue;
    if (shard.record()->cut_at != 0) {
      throw Error(ErrorKind::data,
                  "--split-long has cut its documents, so a validation or test part would hold pieces of "
                  "some that are trained on; hold documents out before they are cut, with 'lmprep select "
                  "--valid-fraction', and load that dataset without split",
                  shard.prefix);
    }
    if (!shard.record()->repeated_rows) continue;
    throw Error(ErrorKind::data,
                "the manifest shows that rows may be repeated, so a validation or test part would hold rows "
                "that are trained on; hold rows out before they are repeated, with 'lmprep select "
                "--valid-fraction', and load that dataset without split",
                shard.prefix);
  }
}

void warn_of_surprises(const megatron::BlendPlan& blend, const TokenLoaderOptions& options,
                       const Warn& warn) {
  if (!blend.is_megatrons()) {
    warn({fmt::format("the run has more than {} samples or sentences, so their order is not Megatron's",
                      UINT32_MAX)});
  }
  if (blend.samples() >= options.num_samples.value_or(0)) return;
  warn({fmt::format(
      "there are {} samples, not num_samples={}: a blend repeats its datasets only if they have weights",
      blend.samples(), options.num_samples.value())});
}

/// The index of all samples, which are its only epoch.
class TokenPlanner final : public EpochPlanner<TokenBatch> {
 public:
  TokenPlanner(const TokenLoaderOptions& options, const std::stop_token& stop);

  EpochPlan<TokenBatch> plan(std::uint32_t epoch, const std::stop_token& stop) const override;
  std::optional<std::int64_t> delimiter() const override { return sources_.delimiter; }

  std::uint64_t samples() const { return index_.size(); }
  TokenBatch collate(ItemRange items) const;

 private:
  RowRuns locate(ItemRange items) const;

  TokenLoaderOptions options_;
  megatron::Sources sources_;
  megatron::BlendIndex index_;
  ResumeKey key_;
  std::shared_ptr<BlockPool> pool_;
};

TokenPlanner::TokenPlanner(const TokenLoaderOptions& options, const std::stop_token& stop)
    : options_(options) {
  check_batch_shape(options.batch_size, options.sequence_length);
  check_rank(options.rank, options.world_size);
  check_blend_options(options);
  check_run_length(options);
  check_schedule(options.schedule);
  const megatron::SplitRange split(options.split, options.part);

  const TableCache cache = cache_in(options.cache, warnings_, stop);
  sources_ = megatron::open_sources(options, cache, warnings_);
  if (options.part != SplitPart::train && !split.is_whole()) {
    for (const Dataset& dataset : sources_.datasets) refuse_leaking_split(dataset);
  }

  const megatron::BlendPlan blend(sources_, options, split, cache, stop);
  warn_of_surprises(blend, options, cache.warn);
  const auto key = [&] { return blend.cache_key(); };
  index_ = megatron::BlendIndex(blend, cache.get("samples", key, [&] { return blend.build(stop); }));
  key_ = blend.resume_key(stop);
  key_.covers =
      "the data, its weights, the schedule so far, sequence_length, num_samples, the split or the seed";
  key_.advice = "; to change the mix in mid-run, add it to schedule, and to train longer, set total_samples";
  pool_ =
      std::make_shared<BlockPool>(megatron::kTokenCellBytes * options.batch_size * options.sequence_length);
}

EpochPlan<TokenBatch> TokenPlanner::plan(std::uint32_t epoch, const std::stop_token& /*stop*/) const {
  require(epoch == 1, "a TokenLoader has only one epoch; raise num_samples to repeat the data");
  return {.sampler = {.items = samples(),
                      .per_rank = options_.batch_size,
                      .rank = options_.rank,
                      .world_size = options_.world_size,
                      .last_step = LastStep::drop},
          .key = key_,
          .collate = [this](ItemRange items) { return collate(items); },
          .locate = [this](ItemRange items) { return locate(items); }};
}

TokenBatch TokenPlanner::collate(ItemRange items) const {
  std::vector<megatron::SamplePlace> starts(items.count);
  for (std::size_t row = 0; row < items.count; ++row) starts[row] = index_[items.first + row];
  return megatron::collate(starts, index_, sources_, options_, *pool_);
}

RowRuns TokenPlanner::locate(ItemRange items) const {
  RowRuns rows(items.count);
  for (std::size_t row = 0; row < items.count; ++row) {
    const megatron::SamplePlace start = index_[items.first + row];
    const Dataset& dataset = sources_.datasets.at(start.dataset);
    const auto add = [&](std::uint64_t sentence, std::size_t offset, const IntView& ids) {
      rows[row].push_back(run_from(dataset, sentence, offset, ids.size));
    };
    megatron::for_each_piece(dataset, index_.stream_of(start.dataset), start, options_.sequence_length, add);
  }
  return rows;
}

}  // namespace

TokenLoader::TokenLoader(const TokenLoaderOptions& options, const std::stop_token& stop)
    : BatchLoader(make_planner<TokenPlanner>(options, stop)) {}

std::uint64_t TokenLoader::samples() const { return static_cast<const TokenPlanner&>(planner()).samples(); }

TokenBatch TokenLoader::sample(std::uint64_t number) const {
  if (number >= samples())
    throw Error(ErrorKind::usage, fmt::format("there is no sample {} among {}", number, samples()));
  return reporting_lack_of_memory(kBatchNeedsMemory, [&] {
    return static_cast<const TokenPlanner&>(planner()).collate({.first = number, .count = 1});
  });
}

}  // namespace lmprep
