// A table's batches as chunks of rows, and those as documents. A row stands where a text has a line.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "io/arrow/batches.hpp"
#include "io/chunk_reader.hpp"
#include "source/documents.hpp"
#include "source/tables/text_column.hpp"
#include "source/tables/value_column.hpp"
#include "text/encoding.hpp"

namespace lmprep {

/// What is read of a table.
struct RowColumns {
  std::vector<TextColumn> texts;
  std::vector<ValueColumn> values;  ///< For --where.
  /// For --keep. An array of whole records needs none.
  std::vector<TextColumn> kept;
};

/// Rows that fail --where, and that the batches leave out. They lie between two batches.
struct UnreadRows {
  std::uint64_t rows_read_before = 0;
  std::uint64_t count = 0;
};

/// Where the rows of a CSV or a TSV lie in their chunk. Lines count from 1.
struct CellLines {
  std::vector<std::uint32_t> of_rows = {};
  std::uint32_t count = 0;
  /// For messages.
  Encoding encoding = {};
  /// Rows that are invalid, and are not in the batch.
  std::vector<Message> faults = {};
  /// A fault after which no row can be trusted.
  std::optional<Message> failure = {};
};

/// The rows [begin, end) of a batch. Without a batch, they stand for so many UnreadRows.
struct Rows {
  std::shared_ptr<const RowColumns> columns;
  std::shared_ptr<const Owned<ArrowArray>> batch;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// Set for a CSV or a TSV.
  std::optional<CellLines> cells = {};
};

/// Throws with the file's `name` if one of the keys has no column.
RowColumns find_columns(const ArrowSchema& table, const ReadOptions& options, const std::string& name);

/// Claiming does all the decoding. `stored_bytes_read` tells the progress; without it, the texts' bytes do.
std::unique_ptr<ChunkReader> read_chunks(RecordBatches batches, RowColumns columns,
                                         std::deque<UnreadRows> unread, std::size_t chunk_bytes,
                                         std::function<std::uint64_t()> stored_bytes_read);

/// As DocumentReader::read(), with a field for each column.
void read_rows(const Rows& rows, const RecordOptions& options, DocumentBatch& batch);

}  // namespace lmprep
