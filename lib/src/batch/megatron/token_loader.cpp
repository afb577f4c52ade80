#include "lmprep/token_loader.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "batch/megatron/collate.hpp"
#include "batch/rows.hpp"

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

void warn_of_few_samples(std::uint64_t samples, const TokenLoaderOptions& options, const Warn& warn) {
  if (options.num_samples && samples < *options.num_samples) {
    warn({fmt::format(
        "there are {} samples, not num_samples={}: a blend repeats its datasets only if they have "
        "weights",
        samples, *options.num_samples)});
  }
  if (samples < std::uint64_t{options.batch_size} * options.world_size) {
    warn({fmt::format("there is no batch, since {} samples are fewer than batch_size times world_size",
                      samples)});
  }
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

}  // namespace

template class SampleBatches<TokenBatch>;

struct TokenLoader::Index {
  TokenLoaderOptions options;
  megatron::Sources sources;
  megatron::BlendIndex blend;
  std::uint64_t fingerprint = 0;
  std::uint64_t files_digest = 0;
  std::vector<Message> warnings;
  std::shared_ptr<BlockPool> pool =
      std::make_shared<BlockPool>(megatron::kTokenCellBytes * options.batch_size * options.sequence_length);

  TokenBatch collate(Turn turn) const {
    return megatron::collate(blend.samples().subspan(turn.first, turn.count), blend, sources, options, *pool);
  }
};

TokenLoader::TokenLoader(const TokenLoaderOptions& options, const std::stop_token& stop) {
  check_batch_shape(options.batch_size, options.sequence_length);
  check_rank(options.rank, options.world_size);
  check_blend_options(options);
  const megatron::SplitShare share(options.split, options.part);

  std::vector<Message> warnings;
  const Warn warn = [&](const Message& warning) { warnings.push_back(warning); };
  megatron::Sources sources = megatron::open_sources(options, warnings);
  const megatron::BlendPlan plan(sources.datasets, options, share, stop);
  warn_of_few_samples(plan.samples(), options, warn);
  const Fingerprint fingerprint = plan.fingerprint(stop);
  megatron::BlendIndex blend(tables_of(plan, fingerprint, options.cache, warn, stop));
  const std::uint64_t files_digest = files_digest_of(sources.datasets);
  index_ = std::make_shared<const Index>(Index{options, std::move(sources), std::move(blend),
                                               fingerprint.for_state(), files_digest, std::move(warnings)});
}

SampleBatches<TokenBatch>::Schedule TokenLoader::schedule() const {
  const TokenLoaderOptions& options = index_->options;
  return {.deal = {.items = samples(),
                   .each = options.batch_size,
                   .rank = options.rank,
                   .world_size = options.world_size,
                   .drop_last = true},
          .fingerprint = index_->fingerprint,
          .files_digest = index_->files_digest,
          .collate = [index = index_](Turn turn) { return index->collate(turn); }};
}

SampleBatches<TokenBatch> TokenLoader::batches() const {
  return resume({.fingerprint = index_->fingerprint});
}

SampleBatches<TokenBatch> TokenLoader::resume(const SampleState& state) const {
  return SampleBatches<TokenBatch>(rest_after(
      schedule(), state, "the data, its weights, sequence_length, num_samples, the split or the seed"));
}

std::uint64_t TokenLoader::samples() const { return index_->blend.samples().size(); }

TokenBatch TokenLoader::sample(std::uint64_t number) const {
  if (number >= samples())
    throw Error(ErrorKind::usage, fmt::format("there is no sample {} among {}", number, samples()));
  return index_->collate({.first = number, .count = 1});
}

const std::vector<Message>& TokenLoader::warnings() const { return index_->warnings; }

}  // namespace lmprep
