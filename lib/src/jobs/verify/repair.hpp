#pragma once

#include <optional>
#include <string>

#include "rows/stored_dataset.hpp"
#include "run/job.hpp"

namespace lmprep {

/// If the offsets do not follow from the sizes, rebuilds them and returns where the old index is now. The new
/// index is staged, and the dataset passes check_dataset() with it, before anything is replaced.
std::optional<std::string> repair_offsets(Job& job, const StoredDataset& dataset);

}  // namespace lmprep
