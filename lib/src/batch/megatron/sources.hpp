#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lmprep/dataset.hpp"
#include "lmprep/token_loader.hpp"

namespace lmprep::megatron {

/// A TokenLoader's datasets, and the ids that have a meaning in them.
struct Sources {
  std::vector<Dataset> datasets;
  /// The id that ends each dataset's documents. Empty unless an option needs them.
  std::vector<std::int64_t> eods;
  /// The one that was given, or else the only one that the manifests name.
  std::optional<std::int64_t> delimiter;
  std::optional<std::int64_t> pad;
};

/// Throws if the datasets are not compatible, or the options need an `eod` that nothing names.
Sources open_sources(const TokenLoaderOptions& options, std::vector<Message>& warnings);

}  // namespace lmprep::megatron
