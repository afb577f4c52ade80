#include "lmprep/token_loader.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "batch/epoch_plan.hpp"
#include "batch/megatron/collate.hpp"
#include "batch/rows.hpp"
#include "dataset/mapped/internals.hpp"

namespace lmprep {
namespace {

void check_blend_options(const TokenLoaderOptions& options) {
  constexpr double kMostSurplus = 1;  // which also keeps a dataset's tokens within 64 bits
  require(!options.data.empty(), "data must name at least one dataset");
  require(options.data.size() < INT16_MAX, fmt::format("a blend has fewer than {} datasets", INT16_MAX));
  require(options.num_samples != 0U, "num_samples must be at least 1");
  require(options.mid_level_dataset_surplus >= 0 && options.mid_level_dataset_surplus <= kMostSurplus,
          "mid_level_dataset_surplus must be from 0 to 1");
  if (options.weights.empty()) return;
  require(options.weights.size() == options.data.size(),
          fmt::format("there are {} weights for {} datasets", options.weights.size(), options.data.size()));
  for (std::size_t i = 0; i < options.data.size(); ++i) {
    require(options.weights[i] > 0,
            fmt::format("the weight of {} is {}; make it positive, or leave the dataset out", options.data[i],
                        options.weights[i]));
  }
  require(std::isfinite(std::accumulate(options.weights.begin(), options.weights.end(), 0.0)),
          "the weights must have a finite sum");
  require(options.num_samples.has_value(),
          "weights need num_samples, which decides how often each dataset repeats");
}

/// A split goes by position, so a row's copies would lie on both sides of it.
void refuse_repeated_rows(const Dataset& dataset) {
  for (const DatasetInfo& shard : DatasetInternals::shards(dataset)) {
    if (shard.record() == nullptr || !shard.record()->repeated_rows) continue;
    throw Error(ErrorKind::data,
                "the manifest shows that rows may be repeated, so a validation or test part would hold rows "
                "that are trained on; hold rows out before they are repeated, with 'lmprep select "
                "--valid-fraction', and load that dataset without split",
                shard.prefix);
  }
}

void warn_of_few_samples(std::uint64_t samples, const TokenLoaderOptions& options, const Warn& warn) {
  if (!options.num_samples || samples >= *options.num_samples) return;
  warn({fmt::format(
      "there are {} samples, not num_samples={}: a blend repeats its datasets only if they have weights",
      samples, *options.num_samples)});
}

Tables tables_of(const megatron::BlendPlan& plan, Fingerprint key, const std::string& cache, const Warn& warn,
                 const std::stop_token& stop) {
  constexpr std::uint64_t kTablesVersion = 1;  // goes up when their content changes
  const auto build = [&] { return plan.build(stop); };
  if (cache.empty()) return build();
  key.add_number(plan.samples());
  key.add_number(kTablesVersion);
  return cached_tables(cache, key.value(), build, warn, stop);
}

/// The index of all samples, which are its only epoch.
class TokenPlanner final : public EpochPlanner<TokenBatch> {
 public:
  TokenPlanner(const TokenLoaderOptions& options, const std::stop_token& stop);

  EpochPlan<TokenBatch> plan(std::uint32_t epoch, const std::stop_token& stop) const override;
  std::optional<std::int64_t> delimiter() const override { return sources_.delimiter; }

  std::uint64_t samples() const { return index_.samples().size(); }
  TokenBatch collate(ItemRange items) const {
    return megatron::collate(index_.samples().subspan(items.first, items.count), index_, sources_, options_,
                             *pool_);
  }

 private:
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
  const megatron::SplitRange split(options.split, options.part);

  sources_ = megatron::open_sources(options, warnings_);
  if (options.part != SplitPart::train && !split.is_whole()) {
    for (const Dataset& dataset : sources_.datasets) refuse_repeated_rows(dataset);
  }

  const Warn warn = [this](const Message& warning) { warnings_.push_back(warning); };
  const megatron::BlendPlan blend(sources_, options, split, stop);
  warn_of_few_samples(blend.samples(), options, warn);
  const Fingerprint fingerprint = blend.fingerprint(stop);
  index_ = megatron::BlendIndex(tables_of(blend, fingerprint, options.cache, warn, stop));
  key_ = {.fingerprint = fingerprint.for_state(),
          .files_digest = files_digest_of(sources_.datasets),
          .covers = "the data, its weights, sequence_length, num_samples, the split or the seed"};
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
          .collate = [this](ItemRange items) { return collate(items); }};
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
