// The samples of all datasets in one order.
//
// A run begins with the *listed* samples, which are those of Megatron's BlendedDataset. They end at the first
// change of the mix, or where Megatron's end. All later ones come from a Schedule: each dataset goes on in
// its stream, and at the end gives that stream's samples again in a new order. A run that is too large for an
// index lists none.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "batch/epoch_plan.hpp"
#include "batch/megatron/schedule.hpp"
#include "batch/megatron/sources.hpp"
#include "batch/megatron/stream.hpp"
#include "batch/megatron/weights.hpp"
#include "dataset/mapped/tables.hpp"

namespace lmprep::megatron {

inline bool is_blend(const TokenLoaderOptions& options) {
  return options.data.size() > 1 || !options.weights.empty();
}

/// All that decides the samples and their order. One dataset without a weight is its stream's samples.
class BlendPlan {
 public:
  BlendPlan(const Sources& sources, const TokenLoaderOptions& options, const SplitRange& split,
            const TableCache& cache, const std::stop_token& stop);

  std::uint64_t samples() const { return samples_; }
  bool is_megatrons() const { return listed_ != 0; }
  const std::vector<StreamPlan>& streams() const { return streams_; }
  /// Those that follow the listed samples.
  const std::vector<Mix>& mixes() const { return mixes_; }

  /// It leaves out samples(), so that a run can be made longer wherever that keeps its order.
  ResumeKey resume_key(const std::stop_token& stop) const;
  /// Covers all that build() depends on.
  std::uint64_t cache_key() const;
  /// For a BlendIndex. Throws if the weights ask more of a dataset than its stream has.
  Tables build(const std::stop_token& stop) const;

 private:
  void weigh_by_samples(std::optional<std::uint64_t> num_samples);
  void add_mixes(const Sources& sources, const TokenLoaderOptions& options, bool is_indexed);
  Fingerprint fingerprint_first_mix(const std::stop_token& stop) const;
  Buffer<SampleStart> interleave(const std::vector<Tables>& of_streams, const std::stop_token& stop) const;

  std::vector<StreamPlan> streams_;
  std::size_t first_datasets_;   ///< How many of the streams the first mix has.
  std::vector<double> weights_;  ///< Of the first mix. Empty unless it is a blend.
  bool exhausts_ = false;        ///< Whether it takes every sample, so that a dataset drops out at its end.
  Fingerprint fingerprint_;      ///< Of the first mix.
  std::uint64_t samples_ = 0;
  std::uint64_t listed_ = 0;
  std::vector<Mix> mixes_;
};

/// Finds where any sample of the run begins.
class BlendIndex {
 public:
  BlendIndex() = default;
  /// `tables` are those that the plan builds.
  BlendIndex(const BlendPlan& plan, Tables tables);

  std::uint64_t size() const { return size_; }
  SamplePlace operator[](std::uint64_t number) const;
  /// For for_each_piece().
  std::span<const std::uint32_t> stream_of(std::size_t dataset) const {
    return tables_.get<std::uint32_t>(dataset);
  }

 private:
  std::span<const SampleStart> listed() const {
    return tables_.get<SampleStart>(tables_.arrays().size() - 1);
  }

  /// Each stream's sequences; then each stream's samples, if mixes follow; and last the listed samples.
  Tables tables_;
  std::uint64_t size_ = 0;
  std::vector<EndlessStream> streams_;
  Schedule schedule_;
};

}  // namespace lmprep::megatron
