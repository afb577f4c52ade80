#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "scan/chunk_encoder.hpp"
#include "text/cleaner.hpp"

namespace lmprep {

/// How records become the lines of a text.
struct RecordLines {
  RecordOptions records;
  /// The key whose texts are taken. The others are read only so that all sides leave out the same records.
  std::size_t field = 0;
  /// Whether a record is one line, with spaces for its line ends, as a pair needs. Otherwise each text ends a
  /// line, and may hold more.
  bool one_line = false;
  /// Applied to the lines.
  TextOptions cleaning = {};
};

/// Turns a chunk of records into lines, and passes those on to an encoder of words. Other chunks pass as they
/// are. Messages count the records' own lines or rows.
class RecordLineEncoder : public ChunkEncoder {
 public:
  /// `rules` must outlive it.
  RecordLineEncoder(const RecordLines& rules, std::unique_ptr<ChunkEncoder> words)
      : rules_(rules), words_(std::move(words)) {}

  void encode(TextChunk& chunk, EncodedChunk& out) override;
  void finish() override { words_->finish(); }

 private:
  void append_lines(std::size_t record, Buffer<char>& out) const;
  std::uint64_t count_lines(std::string_view text) const;
  std::uint64_t origin_of(std::uint64_t line) const;

  const RecordLines& rules_;
  std::unique_ptr<ChunkEncoder> words_;
  // Both are made when the first records come.
  std::optional<RecordReader> reader_;
  std::optional<Cleaner> cleaner_;
  DocumentBatch batch_;
  std::vector<std::uint64_t> line_counts_;  ///< By record.
};

}  // namespace lmprep
