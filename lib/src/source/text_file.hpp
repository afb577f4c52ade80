#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "io/chunk_reader.hpp"
#include "io/input.hpp"
#include "lmprep/error.hpp"
#include "source/read_options.hpp"
#include "text/encoding.hpp"

namespace lmprep {

class TableFile;

/// A file, opened as text.
struct TextFile {
  std::unique_ptr<ChunkReader> chunks;
  Encoding encoding = {};  ///< Of the chunks.
  std::uint64_t window_bytes = 0;
  /// A guess at a table's largest page or batch.
  std::uint64_t block_bytes = 0;
  /// Whether its chunks are read by offset, and so in parallel.
  bool plain = false;
  bool is_table = false;
  /// Whether its chunks are JSON Lines, which a JSON array's are too.
  bool is_json = false;
  /// Whether only reading from its start shows where its records begin, as in a CSV or a JSON array.
  bool is_cut_in_order = false;
  /// What its chunks are cut into, unless they have rows.
  Unit unit = {};
  /// A warning, if the file may not be what it is read as.
  std::string doubt = {};
  /// If set, it gives another once the last chunk is claimed, or nothing.
  std::function<std::string()> doubt_at_end = {};
  /// If set, a worker that nothing waits for should call it between chunks. Thread-safe.
  std::function<void()> read_ahead = {};
};

/// Throws if the file's start shows that it is not text. `table` is that of find_pieces(), if there is one.
TextFile open_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                   const std::stop_token& stop, const TableFile* table = nullptr);

/// Whether its name or its content shows records with keys or columns.
bool has_records(const InputFile& file, const FormatChoice& format, const std::stop_token& stop);

struct FilePieces {
  std::vector<Portion> portions;
  /// A table stays open for all of its pieces, since its footer can take as long to parse as its rows.
  std::shared_ptr<const TableFile> table;
};

/// Parts of a file's portion that can be decoded at the same time, of about `piece_bytes` each: runs of row
/// groups, or of compressed frames. Empty if it has no such parts.
FilePieces find_pieces(const InputFile& file, const ReadOptions& options, std::uint64_t piece_bytes,
                       const ParallelFor& parallel_for, const std::stop_token& stop);

/// The first offset in [begin, end) of a file's stored bytes at which a portion can start.
using FindStart = std::function<std::optional<std::uint64_t>(std::uint64_t begin, std::uint64_t end)>;

/// Empty unless shards may divide the file, because portions of it can be read without all that precedes
/// them.
FindStart starts_of_shards(const InputFile& file, const ReadOptions& options, const std::stop_token& stop);

/// A message about a line of the file's portion, counted from 1, with its line in the whole file. In a JSON
/// array `line` counts records, and the message names the record too.
Message locate(const InputFile& file, const ReadOptions& options, std::uint64_t line, std::string text,
               const std::stop_token& stop);

}  // namespace lmprep
