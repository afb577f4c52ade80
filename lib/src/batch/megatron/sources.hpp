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
  std::optional<std::int64_t> eod;  ///< Set if an option needs it.
  std::optional<std::int64_t> pad;
};

/// Throws if the datasets do not belong together, or the options need an `eod` that nothing names.
Sources open_sources(const TokenLoaderOptions& options, std::vector<Message>& warnings);

}  // namespace lmprep::megatron
