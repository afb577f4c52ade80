#include "batch/megatron/blend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/stop.hpp"

namespace lmprep::megatron {
namespace {

/// What Megatron asks of each dataset of a blend with weights, before the surplus.
std::vector<double> targets_of(const TokenLoaderOptions& options) {
  std::vector<double> targets = normalized(options.weights);
  for (double& target : targets)
    target = std::max(1.0, std::ceil(static_cast<double>(options.num_samples.value()) * target));
  return targets;
}

/// A dataset that joins later gets one pass, however many samples the schedule takes of it. Otherwise a later
/// entry would change the samples before it.
std::vector<StreamRequest> requests_of(const Sources& sources, const TokenLoaderOptions& options,
                                       const SplitRange& split) {
  const std::vector<double> targets = targets_of(options);
  std::vector<StreamRequest> requests;
  for (std::size_t i = 0; i < sources.datasets.size(); ++i) {
    StreamRequest request{.sequences = split.within(sources.datasets[i].size()),
                          .sequence_length = options.sequence_length,
                          .seed = options.seed,
                          .pad = sources.pad};
    if (options.eod_mask_loss) request.masked_eod = sources.eods[i];
    if (i >= sources.first_datasets) {
      request.least_samples = 1;
    } else if (!targets.empty()) {
      request.least_samples =
          static_cast<std::uint64_t>(std::ceil(targets[i] * (1 + options.mid_level_dataset_surplus)));
    } else if (!is_blend(options)) {
      request.least_samples = options.num_samples;
    }
    requests.push_back(request);
  }
  return requests;
}

}  // namespace

BlendPlan::BlendPlan(const Sources& sources, const TokenLoaderOptions& options, const SplitRange& split,
                     const TableCache& cache, const std::stop_token& stop)
    : first_datasets_(sources.first_datasets) {
  std::vector<StreamRequest> requests = requests_of(sources, options, split);
  bool is_indexed = options.num_samples.value_or(0) <= UINT32_MAX;
  for (std::size_t i = 0; i < first_datasets_; ++i)
    is_indexed = is_indexed && fits_an_index(sources.datasets[i], requests[i]);

  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i].avoids_index = !is_indexed || !fits_an_index(sources.datasets[i], requests[i]);
    if (requests[i].avoids_index && requests[i].least_samples) requests[i].least_samples = 1;
    streams_.emplace_back(sources.datasets[i], requests[i], cache, stop);
  }

  if (!options.weights.empty()) {
    weights_ = normalized(normalized(options.weights));  // as Megatron does, which can change the last bit
    for (const double target : targets_of(options)) samples_ += static_cast<std::uint64_t>(target);
  } else if (is_blend(options)) {
    weigh_by_samples(options.num_samples);
  } else {
    samples_ = is_indexed ? streams_[0].samples() : options.num_samples.value_or(streams_[0].samples());
  }
  fingerprint_ = fingerprint_first_mix(stop);
  add_mixes(sources, options, is_indexed);
}

void BlendPlan::weigh_by_samples(std::optional<std::uint64_t> num_samples) {
  std::vector<double> lengths;
  for (const StreamPlan& stream : std::span(streams_).first(first_datasets_)) {
    lengths.push_back(static_cast<double>(stream.samples()));
    samples_ += stream.samples();
  }
  weights_ = normalized(lengths);
  exhausts_ = !num_samples;
  if (num_samples) samples_ = std::min(samples_, *num_samples);
}

// Until here, samples_ are Megatron's.
void BlendPlan::add_mixes(const Sources& sources, const TokenLoaderOptions& options, bool is_indexed) {
  const std::uint64_t megatrons = is_indexed ? samples_ : 0;
  if (!sources.changes.empty()) samples_ = options.num_samples.value_or(samples_);
  samples_ = options.total_samples.value_or(samples_);
  for (const Mix& change : sources.changes) {
    require(change.first_sample < samples_,
            fmt::format("the schedule changes the mix at sample {}, but the run has only {}; set "
                        "total_samples to make it longer",
                        change.first_sample, samples_));
  }

  const std::uint64_t first_change = sources.changes.empty() ? samples_ : sources.changes[0].first_sample;
  listed_ = std::min(megatrons, first_change);
  if (listed_ < first_change) {
    Mix first{.first_sample = listed_, .weights = weights_.empty() ? std::vector{1.0} : weights_};
    first.datasets.resize(first_datasets_);
    std::iota(first.datasets.begin(), first.datasets.end(), 0U);
    mixes_.push_back(first);
  }
  mixes_.insert(mixes_.end(), sources.changes.begin(), sources.changes.end());
}

Fingerprint BlendPlan::fingerprint_first_mix(const std::stop_token& stop) const {
  Fingerprint fingerprint;
  const std::uint64_t runs_each = divide_up(Fingerprint::kRuns, first_datasets_);
  for (const StreamPlan& stream : std::span(streams_).first(first_datasets_)) {
    stream.add_to(fingerprint);
    fingerprint.add_ids(stream.dataset(), stop, runs_each);
  }
  fingerprint.add_bytes(bytes_of(weights_));
  fingerprint.add_number(exhausts_ ? 1 : 0);
  return fingerprint;
}

ResumeKey BlendPlan::resume_key(const std::stop_token& stop) const {
  std::vector<Dataset> known;
  for (std::size_t i = 0; i < first_datasets_; ++i) known.push_back(streams_[i].dataset());
  ResumeKey key{.fingerprint = fingerprint_.for_state(), .files_digest = files_digest_of(known)};

  Fingerprint fingerprint = fingerprint_;
  std::uint64_t files_digest = key.files_digest;
  for (const Mix& mix : mixes_) {
    fingerprint.add_number(mix.first_sample);
    fingerprint.add_bytes(bytes_of(mix.datasets));
    fingerprint.add_bytes(bytes_of(mix.weights));
    const std::size_t known_before = known.size();
    for (const std::uint32_t dataset : mix.datasets) {
      if (dataset < known_before) continue;
      known.push_back(streams_[dataset].dataset());
      streams_[dataset].add_to(fingerprint);
      fingerprint.add_ids(known.back(), stop, divide_up(Fingerprint::kRuns, mix.datasets.size()));
    }
    if (known.size() != known_before) files_digest = files_digest_of(known);
    key.changes.push_back({mix.first_sample, fingerprint.for_state(), files_digest});
  }
  return key;
}

std::uint64_t BlendPlan::cache_key() const {
  constexpr std::uint64_t kTablesVersion = 1;  // goes up when their content changes
  Fingerprint key = fingerprint_;
  key.add_number(listed_);
  key.add_number(kTablesVersion);
  if (!mixes_.empty()) key.add_bytes("with the streams' samples");
  for (const StreamPlan& joined : std::span(streams_).subspan(first_datasets_)) joined.add_to(key);
  return key.value();
}

Tables BlendPlan::build(const std::stop_token& stop) const {
  std::vector<Tables> of_streams;
  for (const StreamPlan& stream : streams_) of_streams.push_back(stream.build(stop));
  Tables tables;
  for (const Tables& own : of_streams) tables.share(own, kSequencesTable);
  if (!mixes_.empty()) {
    for (const Tables& own : of_streams) tables.share(own, kSamplesTable);
  }
  if (weights_.empty()) {
    tables.share(of_streams[0], kSamplesTable, listed_ * sizeof(SampleStart));
  } else {
    tables.add(interleave(of_streams, stop));
  }
  return tables;
}

Buffer<SampleStart> BlendPlan::interleave(const std::vector<Tables>& of_streams,
                                          const std::stop_token& stop) const {
  Buffer<SampleStart> samples(listed_);
  BlendPicker picker(weights_, listed_);
  std::vector<std::span<const SampleStart>> left;
  left.reserve(of_streams.size());
  for (const Tables& own : of_streams) left.push_back(own.get<SampleStart>(kSamplesTable));
  for (SampleStart& sample : samples) {
    throw_if_stopped(stop);
    const std::size_t dataset = picker.next();
    std::span<const SampleStart>& own = left[dataset];
    if (own.empty()) {
      throw Error(
          ErrorKind::usage,
          fmt::format("the blend takes more than this dataset's {} samples, as in Megatron; with weights, "
                      "raise mid_level_dataset_surplus, and without them, lower or omit num_samples",
                      streams_[dataset].samples()),
          streams_[dataset].dataset().prefixes().front());
    }
    sample = own.front();
    sample.dataset = static_cast<std::uint32_t>(dataset);
    own = own.subspan(1);
    if (exhausts_ && own.empty()) picker.retire(dataset);
  }
  return samples;
}

BlendIndex::BlendIndex(const BlendPlan& plan, Tables tables)
    : tables_(std::move(tables)), size_(plan.samples()) {
  if (plan.mixes().empty()) return;
  const std::size_t datasets = plan.streams().size();
  for (std::size_t i = 0; i < datasets; ++i)
    streams_.emplace_back(plan.streams()[i], tables_.get<SampleStart>(datasets + i));
  std::vector<std::uint64_t> taken(datasets);
  for (const SampleStart& sample : listed()) ++taken.at(sample.dataset);
  schedule_ = Schedule(plan.mixes(), std::move(taken));
}

SamplePlace BlendIndex::operator[](std::uint64_t number) const {
  if (number < listed().size()) return listed()[number].place();
  const Draw draw = schedule_.draw(number);
  SamplePlace place = streams_[draw.dataset][draw.number];
  place.dataset = draw.dataset;
  return place;
}

}  // namespace lmprep::megatron
