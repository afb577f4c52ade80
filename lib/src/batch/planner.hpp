// Which samples share a batch. That is fixed for a directory; an epoch only shuffles the batches.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "batch/samples.hpp"

namespace lmprep {

struct BatchPlan {
  std::string directory;
  std::unique_ptr<const Samples> samples;
  Order order;
  /// Batch i is `order[bounds[i]]` up to `order[bounds[i + 1]]`.
  std::vector<std::uint32_t> bounds;
  std::uint64_t fingerprint = 0;

  std::size_t batches() const { return bounds.size() - 1; }
  std::uint64_t skipped() const { return samples->lengths().size() - order.size(); }
  Batch collate(std::size_t batch) const {
    return samples->collate(std::span(order).subspan(bounds[batch], bounds[batch + 1] - bounds[batch]));
  }
};

/// The directories in `options.data`. Throws for options that no data can satisfy.
std::vector<std::string> checked_directories(const LoaderOptions& options);

inline bool combines_shards(const LoaderOptions& options) {
  return options.combine.value_or(options.split == "train");
}

/// Plans the batches of a loader's directories, and keeps the last plan. Thread-safe.
class BatchPlanner {
 public:
  using Open = std::function<std::unique_ptr<Samples>(const std::string& directory, const std::stop_token&)>;

  /// `dictionaries` are the names of the files that must agree between the directories.
  BatchPlanner(LoaderOptions options, std::vector<std::string> directories,
               std::vector<std::string> dictionaries, Open open);

  const LoaderOptions& options() const { return options_; }
  std::shared_ptr<const BatchPlan> plan_for(std::uint32_t epoch, const std::stop_token& stop);

 private:
  void check_dictionaries(const std::string& directory, const std::stop_token& stop) const;
  BatchPlan make_plan(const std::string& directory, const std::stop_token& stop) const;

  LoaderOptions options_;
  std::vector<std::string> directories_;
  std::vector<std::string> dictionaries_;
  Open open_;
  std::mutex mutex_;
  std::shared_ptr<const BatchPlan> last_;
};

}  // namespace lmprep
