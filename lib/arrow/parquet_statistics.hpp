#pragma once

#include <parquet/metadata.h>

#include "io/arrow/module.hpp"

namespace lmprep::arrow_module {

Statistics statistics_of(const parquet::ColumnChunkMetaData& chunk);

}  // namespace lmprep::arrow_module
