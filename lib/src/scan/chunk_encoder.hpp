#pragma once

#include <cstdint>
#include <vector>

#include "base/buffer.hpp"
#include "dataset/column.hpp"
#include "dataset/tags/runs.hpp"
#include "io/chunk_reader.hpp"
#include "source/documents.hpp"

namespace lmprep {

/// A chunk's share of one dataset. Its first sentence may have begun in an earlier chunk, and its last may
/// go on.
struct IdChunk {
  Buffer<std::uint32_t> ids;
  /// For each sentence that ends here, the number of ids before that end.
  Buffer<std::uint32_t> line_ends;
  /// For each document, the number of sentences before its end.
  Buffer<std::uint32_t> document_ends;
  /// A byte for each id, in the columns that the dataset has.
  ByColumn<Buffer<std::uint8_t>> columns;
  /// Of the rows that end here, with their lines in the chunk.
  TagList tags;

  /// For so many rows that one record gave.
  void tag_rows(const DocumentBatch& batch, std::size_t record, std::uint64_t rows = 1) {
    const std::string_view metadata = batch.metadata_of(record);
    tags.add({0, batch.records[record].line, metadata.empty() ? kNoMetadata : metadata, rows, 0});
  }
  /// For a chunk whose rows are its lines.
  void tag_lines() { tags.add({.line = 1, .rows = line_ends.size()}); }

  void clear() {
    tags.clear();
    ids.clear();
    line_ends.clear();
    document_ends.clear();
    for (Buffer<std::uint8_t>& column : columns.values) column.clear();
  }
};

struct EncodedChunk {
  /// One for each of the scan's outputs.
  std::vector<IdChunk> outputs;
  ChunkLines lines;
  /// How much of the chunk's text the sinks get. An encoder that rewrites the text changes it.
  std::size_t text_bytes = 0;
};

/// What turns text into ids in a scan. Each worker has its own.
class ChunkEncoder {
 public:
  virtual ~ChunkEncoder() = default;

  /// The outputs are empty. An Error's line counts from the chunk's first.
  virtual void encode(TextChunk& chunk, EncodedChunk& out) = 0;
  /// After its last chunk.
  virtual void finish() {}
};

}  // namespace lmprep
