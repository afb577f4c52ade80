#include "batch/megatron/blend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/stop.hpp"

namespace lmprep::megatron {
namespace {

StreamPlan plan_stream(const Sources& sources, std::size_t number, const TokenLoaderOptions& options,
                       const SplitRange& split, std::optional<std::uint64_t> least_samples,
                       const std::stop_token& stop) {
  const Dataset& dataset = sources.datasets[number];
  StreamRequest request{.sequences = split.within(dataset.size()),
                        .sequence_length = options.sequence_length,
                        .least_samples = least_samples,
                        .seed = options.seed,
                        .pad = sources.pad};
  if (options.eod_mask_loss) request.masked_eod = sources.eods[number];
  return {dataset, request, stop};
}

}  // namespace

BlendPlan::BlendPlan(const Sources& sources, const TokenLoaderOptions& options, const SplitRange& split,
                     const std::stop_token& stop) {
  if (!options.weights.empty()) {
    plan_by_weights(sources, options, split, stop);
    return;
  }
  std::optional<std::uint64_t> least_samples;
  if (!is_blend(options)) least_samples = options.num_samples;
  for (std::size_t i = 0; i < sources.datasets.size(); ++i) {
    streams_.push_back(plan_stream(sources, i, options, split, least_samples, stop));
    samples_ += streams_.back().samples();
  }
  if (is_blend(options)) weigh_by_samples(options.num_samples);
}

void BlendPlan::plan_by_weights(const Sources& sources, const TokenLoaderOptions& options,
                                const SplitRange& split, const std::stop_token& stop) {
  const std::vector<double> weights = normalized(options.weights);
  for (std::size_t i = 0; i < sources.datasets.size(); ++i) {
    const double target = std::max(1.0, std::ceil(options.num_samples.value() * weights[i]));
    const auto least =
        static_cast<std::uint64_t>(std::ceil(target * (1 + options.mid_level_dataset_surplus)));
    streams_.push_back(plan_stream(sources, i, options, split, least, stop));
    samples_ += static_cast<std::uint64_t>(target);
  }
  weights_ = normalized(weights);  // a second time, which can change the last bit
}

void BlendPlan::weigh_by_samples(std::optional<std::uint32_t> num_samples) {
  std::vector<double> lengths;
  for (const StreamPlan& stream : streams_) lengths.push_back(static_cast<double>(stream.samples()));
  weights_ = normalized(lengths);
  exhausts_ = !num_samples;
  if (num_samples) samples_ = std::min<std::uint64_t>(samples_, *num_samples);
}

Fingerprint BlendPlan::fingerprint(const std::stop_token& stop) const {
  Fingerprint fingerprint;
  const std::uint64_t runs_each = divide_up(Fingerprint::kRuns, streams_.size());
  for (const StreamPlan& stream : streams_) {
    stream.add_to(fingerprint);
    fingerprint.add_ids(stream.dataset(), stop, runs_each);
  }
  fingerprint.add_bytes(bytes_of(weights_));
  fingerprint.add_number(exhausts_ ? 1 : 0);
  return fingerprint;
}

Tables BlendPlan::build(const std::stop_token& stop) const {
  Tables tables;
  std::vector<Buffer<SampleStart>> of_datasets;
  for (const StreamPlan& stream : streams_) {
    StreamIndex index = stream.build(stop);
    tables.add(std::move(index.sequences));
    of_datasets.push_back(std::move(index.samples));
  }
  tables.add(weights_.empty() ? std::move(of_datasets.front()) : interleave(of_datasets, stop));
  return tables;
}

// This is the one place where the weights decide which dataset gives a sample.
Buffer<SampleStart> BlendPlan::interleave(const std::vector<Buffer<SampleStart>>& of_datasets,
                                          const std::stop_token& stop) const {
  Buffer<SampleStart> samples(samples_);
  BlendPicker picker(weights_);
  std::vector<std::size_t> taken(of_datasets.size());
  for (SampleStart& sample : samples) {
    throw_if_stopped(stop);
    const std::size_t dataset = picker.next();
    const Buffer<SampleStart>& own = of_datasets[dataset];
    if (taken[dataset] == own.size()) {
      throw Error(
          ErrorKind::usage,
          fmt::format("the blend takes more than this dataset's {} samples, as in Megatron; with weights, "
                      "raise mid_level_dataset_surplus, and without them, lower or omit num_samples",
                      own.size()),
          streams_[dataset].dataset().prefixes().front());
    }
    sample = own[taken[dataset]];
    sample.dataset = static_cast<std::uint32_t>(dataset);
    ++taken[dataset];
    if (exhausts_ && taken[dataset] == own.size()) picker.retire(dataset);
  }
  return samples;
}

}  // namespace lmprep::megatron
