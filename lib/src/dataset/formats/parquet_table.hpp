#pragma once

#include <memory>
#include <string>

#include "dataset/format.hpp"

namespace lmprep {

/// Reads only the footer. Throws as ParquetRows does.
std::shared_ptr<IdTable> open_parquet_table(const std::string& path);

}  // namespace lmprep
