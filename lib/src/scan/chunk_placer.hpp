#pragma once

#include <string>
#include <vector>

#include "scan/scanned_chunk.hpp"
#include "scan/stream_scan.hpp"

namespace lmprep {

/// The ordered stage of one stream. It must get the stream's chunks one at a time, in the order of their
/// claims, and its sums are then those of all earlier chunks. So it alone can give a chunk its place in each
/// output, and an error or a warning its line. Its work does not grow with a chunk's size.
class ChunkPlacer {
 public:
  /// `number` is the stream's.
  ChunkPlacer(ScanContext& context, std::size_t number, const Stream& stream);

  /// Sets the chunk's `places`, or throws its failure.
  void place(ScannedChunk& chunk);
  StreamSummary summary() && { return std::move(summary_); }

 private:
  void throw_failures(const ScannedChunk& chunk) const;
  void note_first_findings(const ScannedChunk& chunk);
  void count_paired_lines(const ScannedChunk& chunk);
  ChunkPlace append_to_output(std::size_t output, const ScannedChunk& scanned);
  void add_to_sums(const ScannedChunk& chunk);

  /// For a line of the cleaned chunk, from 1.
  FileLine line_in_file(const ScannedChunk& chunk, std::uint64_t line) const;
  [[noreturn]] void fail(ErrorKind kind, std::string cause, std::uint64_t line) const;

  ScanContext& context_;
  const ReadOptions& options_;
  std::size_t number_;
  const Stream& stream_;

  StreamSummary summary_;
  std::size_t file_ = 0;
  bool is_in_array_ = false;      ///< Whether that file is a JSON array.
  std::uint64_t lines_read_ = 0;  ///< Of `file_`, the dropped ones included.
  /// For each output, the ids of a sentence that has not ended yet.
  std::vector<std::uint64_t> open_ids_;
};

}  // namespace lmprep
