// The samples of all datasets in one order, as Megatron's BlendedDataset has them.
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "batch/megatron/sources.hpp"
#include "batch/megatron/stream.hpp"
#include "batch/megatron/weights.hpp"
#include "batch/tables.hpp"

namespace lmprep::megatron {

/// Views of the tables that BlendPlan builds.
class BlendIndex {
 public:
  BlendIndex() = default;
  explicit BlendIndex(Tables tables) : tables_(std::move(tables)) {}

  std::span<const SampleStart> samples() const {
    return tables_.get<SampleStart>(tables_.arrays().size() - 1);
  }
  std::span<const std::uint32_t> stream_of(std::size_t dataset) const {
    return tables_.get<std::uint32_t>(dataset);
  }

 private:
  Tables tables_;
};

inline bool is_blend(const TokenLoaderOptions& options) {
  return options.data.size() > 1 || !options.weights.empty();
}

/// All that decides the samples and their order. One dataset without a weight is its stream's samples.
class BlendPlan {
 public:
  BlendPlan(const Sources& sources, const TokenLoaderOptions& options, const SplitRange& split,
            const std::stop_token& stop);

  std::uint64_t samples() const { return samples_; }
  /// It leaves out samples(), so that a run can be made longer wherever that keeps its order.
  Fingerprint fingerprint(const std::stop_token& stop) const;
  /// For a BlendIndex. Throws if the weights ask more of a dataset than its stream has.
  Tables build(const std::stop_token& stop) const;

 private:
  void plan_by_weights(const Sources& sources, const TokenLoaderOptions& options, const SplitRange& split,
                       const std::stop_token& stop);
  void weigh_by_samples(std::optional<std::uint32_t> num_samples);
  Buffer<SampleStart> interleave(const std::vector<Buffer<SampleStart>>& of_datasets,
                                 const std::stop_token& stop) const;

  std::vector<StreamPlan> streams_;
  std::vector<double> weights_;  ///< Empty unless it is a blend.
  bool exhausts_ = false;        ///< Whether it takes every sample, so that a dataset drops out at its end.
  std::uint64_t samples_ = 0;
};

}  // namespace lmprep::megatron
