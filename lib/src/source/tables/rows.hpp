// A table's batches as chunks of rows, and those as documents. A row stands where a text has a line.
#pragma once

#include <functional>
#include <memory>

#include "io/arrow/batches.hpp"
#include "io/chunk_reader.hpp"
#include "source/documents.hpp"
#include "source/tables/text_column.hpp"

namespace lmprep {

/// The rows [begin, end) of a batch.
struct Rows {
  std::shared_ptr<const std::vector<TextColumn>> columns;
  std::shared_ptr<const Owned<ArrowArray>> batch;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Throws with the file's `name` if one of the keys has no column.
std::vector<TextColumn> find_columns(const ArrowSchema& table, const ReadOptions& options,
                                     const std::string& name);

/// Claiming does all the decoding. `stored_bytes_read` tells the progress; without it, the texts' bytes do.
std::unique_ptr<ChunkReader> read_chunks(RecordBatches batches, std::vector<TextColumn> columns,
                                         std::size_t chunk_bytes,
                                         std::function<std::uint64_t()> stored_bytes_read);

/// As DocumentReader::read(), with a field for each column.
void read_rows(const Rows& rows, const RecordOptions& options, DocumentBatch& batch);

}  // namespace lmprep
