#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"

namespace lmprep {

/// A chunk of text as ids. Its first line may have begun in an earlier chunk, and its last may go on.
struct IdChunk {
  Buffer<std::uint32_t> ids;
  /// For each line that ends here, the number of ids before that end.
  Buffer<std::uint32_t> line_ends;
  /// The index in `line_ends` of the first line that a CR ends alone.
  std::optional<std::size_t> first_lone_cr;

  /// If lines are records, their ids go to these instead, whose own lines are sequences.
  std::vector<IdChunk> datasets;
  /// In such a dataset: for each document, the number of sequences before its end.
  Buffer<std::uint32_t> document_ends;
  /// The records that were left out as invalid, counted from 1.
  std::vector<std::uint32_t> skipped_lines;

  void clear() {
    ids.clear();
    line_ends.clear();
    first_lone_cr.reset();
    for (IdChunk& dataset : datasets) dataset.clear();
    document_ends.clear();
    skipped_lines.clear();
  }
};

/// What plugs into the pipeline. Each worker has its own.
class ChunkEncoder {
 public:
  virtual ~ChunkEncoder() = default;
  /// `text` is padded with spaces, and `out` is empty. An Error's line counts from the chunk's first.
  virtual void encode(std::string_view text, IdChunk& out) = 0;
  /// After the last chunk.
  virtual void finish() {}
};

}  // namespace lmprep
