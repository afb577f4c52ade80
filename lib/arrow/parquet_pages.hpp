#pragma once

#include <parquet/file_reader.h>

#include <memory>

#include "io/arrow/module.hpp"

namespace lmprep::arrow_module {

using Footer = std::shared_ptr<parquet::FileMetaData>;

/// A reader that streams the pages and verifies their checksums. Without a `footer` it reads the file's.
/// It cannot pre-buffer.
std::unique_ptr<parquet::ParquetFileReader> open_pages(const Bytes& bytes, Footer footer);

std::int64_t first_page_offset(const parquet::ColumnChunkMetaData& chunk);

}  // namespace lmprep::arrow_module
