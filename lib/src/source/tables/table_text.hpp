// Tables, opened as the texts of some of their columns.
#pragma once

#include "io/arrow/table_file.hpp"
#include "source/text_file.hpp"

namespace lmprep {

/// Reads the row groups of the file's portion, and no other columns than those of `options`.
TextFile open_table_text(const TableFile& table, const InputFile& file, const ReadOptions& options,
                         std::size_t chunk_bytes);

/// For a file that stands for a caller's texts.
TextFile open_given_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                         const std::stop_token& stop);

}  // namespace lmprep
