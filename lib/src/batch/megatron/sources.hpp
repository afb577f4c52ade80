#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "batch/megatron/schedule.hpp"
#include "dataset/mapped/tables.hpp"
#include "lmprep/dataset.hpp"
#include "lmprep/token_loader.hpp"

namespace lmprep::megatron {

/// A TokenLoader's datasets, and the ids that have a meaning in them.
struct Sources {
  /// Those of `data`, and then those that join by the schedule.
  std::vector<Dataset> datasets;
  std::size_t first_datasets = 0;  ///< How many `data` has.
  std::vector<Mix> changes;
  /// The id that ends each dataset's documents. Empty unless an option needs them.
  std::vector<std::int64_t> eods;
  /// The one that was given, or else the only one that the manifests name.
  std::optional<std::int64_t> delimiter;
  std::optional<std::int64_t> pad;
};

/// Throws if the datasets are not compatible, or the options need an `eod` that nothing names.
Sources open_sources(const TokenLoaderOptions& options, const TableCache& cache,
                     std::vector<Message>& warnings);

}  // namespace lmprep::megatron
