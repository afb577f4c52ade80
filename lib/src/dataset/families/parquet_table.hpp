#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "dataset/family.hpp"

namespace lmprep {

inline constexpr std::string_view kIdsColumn = "input_ids";
inline constexpr std::string_view kLabelsColumn = "labels";

/// Reads only the footer. Throws unless the file has that column, as lists of integers.
std::shared_ptr<IdTable> open_parquet_table(const std::string& path);
/// The same for the labels, but null without them.
std::shared_ptr<IdTable> open_parquet_labels(const std::string& path);

}  // namespace lmprep
