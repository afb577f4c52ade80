// What the loaders share in turning an opened dataset into a mapped one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dataset/mapped/internals.hpp"
#include "dataset/view.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// `delimiter` divides a flat file that has no manifest, and means nothing to any other dataset.
inline Dataset map_divided(const DatasetView& view, std::optional<std::uint32_t> delimiter,
                           const TableCache& cache) {
  if (view.first_shard().delimiter()) delimiter.reset();
  return DatasetInternals::map({&view, 1}, delimiter, cache);
}

inline const DatasetInfo& first_info_of(const Dataset& dataset) {
  return DatasetInternals::shards(dataset).front();
}
inline const Format& format_of(const Dataset& dataset) { return *format_named(dataset.format()); }

/// `warnings` must outlive it.
inline TableCache cache_in(const std::string& directory, std::vector<Message>& warnings,
                           const std::stop_token& stop) {
  return {directory, [&warnings](const Message& warning) { warnings.push_back(warning); }, stop};
}

inline void append_warnings(const Dataset& dataset, std::vector<Message>& warnings) {
  warnings.insert(warnings.end(), dataset.warnings().begin(), dataset.warnings().end());
}

}  // namespace lmprep
