// Which samples share a batch. That is fixed for a directory; an epoch only shuffles the batches.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "batch/epoch_plan.hpp"
#include "batch/fairseq/samples.hpp"
#include "dataset/files.hpp"
#include "dataset/mapped/tables.hpp"

namespace lmprep {

struct BatchPlan {
  enum Table { kOrder, kBounds, kSummary };
  struct Summary {
    /// Of the samples' lengths and their batches.
    std::uint64_t fingerprint = 0;
    /// Of the ids, or of evenly spaced runs of them in a large dataset.
    std::uint64_t ids_fingerprint = 0;
    std::uint64_t skipped = 0;
    std::uint64_t above_max_tokens = 0;  ///< Of those that are skipped.
    std::uint64_t longest = 0;           ///< Of those that are not.
  };

  std::string directory;
  std::unique_ptr<const Samples> samples = {};
  Tables tables = {};
  std::uint64_t files_digest = 0;
  std::vector<Message> warnings = {};

  std::span<const std::uint32_t> order() const { return tables.get<std::uint32_t>(kOrder); }
  /// Batch i is `order()[bounds()[i]]` up to `order()[bounds()[i + 1]]`.
  std::span<const std::uint32_t> bounds() const { return tables.get<std::uint32_t>(kBounds); }
  Summary summary() const { return tables.record<Summary>(kSummary); }

  std::size_t batches() const { return bounds().size() - 1; }
  Batch collate(std::size_t batch) const {
    return samples->collate(order().subspan(bounds()[batch], bounds()[batch + 1] - bounds()[batch]));
  }
  RowRuns locate(std::size_t batch) const;
};

/// The directories or prefixes in `options.data`. Throws for options that no data can satisfy.
std::vector<std::string> checked_paths(const LoaderOptions& options);

/// Throws if the loader would put ids among the dataset's that have another meaning there, or lose its mask.
/// `eos` divides a flat file that has no manifest.
Dataset open_for_loader(const DatasetView& view, const LoaderOptions& options, const TableCache& cache);

/// Plans the batches of a loader's directories, and keeps the last plan. Thread-safe.
class BatchPlanner final : public EpochPlanner<Batch> {
 public:
  using Open = std::function<std::unique_ptr<Samples>(const std::string& directory, const TableCache&)>;

  /// `first` are the datasets of the first directory, with which those of the others must be compatible.
  /// `sample_length` is set if most samples have that length, whatever the data.
  BatchPlanner(LoaderOptions options, std::vector<std::string> directories, const std::vector<Dataset>& first,
               std::optional<std::uint32_t> sample_length, Open open);

  EpochPlan<Batch> plan(std::uint32_t epoch, const std::stop_token& stop) const override;
  std::optional<std::int64_t> delimiter() const override { return eos_of(options_); }
  const LoaderOptions& options() const { return options_; }

 private:
  std::shared_ptr<const BatchPlan> batches_for(std::uint32_t epoch, const std::stop_token& stop) const;
  void compare_with_first_directory(BatchPlan& plan) const;
  BatchPlan make_plan(const std::string& directory, const std::stop_token& stop) const;

  LoaderOptions options_;
  std::vector<std::string> directories_;
  std::vector<DatasetInfo> first_infos_;
  bool has_even_samples_;
  Open open_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const BatchPlan> last_;
};

}  // namespace lmprep
