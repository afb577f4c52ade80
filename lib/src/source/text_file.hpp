#pragma once

#include <memory>

#include "io/chunk_reader.hpp"
#include "io/input.hpp"
#include "lmprep/error.hpp"
#include "source/read_options.hpp"
#include "text/encoding.hpp"

namespace lmprep {

/// A file, opened as text.
struct TextFile {
  std::unique_ptr<ChunkReader> chunks;
  Encoding encoding;  ///< Of the chunks.
  std::uint64_t window_bytes = 0;
  /// Whether its chunks are read by offset, and so in parallel.
  bool plain = false;
};

/// Throws if the file's start shows that it is not text.
TextFile open_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                   const std::stop_token& stop);

/// Whether portions of the file can be read without all that precedes them.
bool is_divisible(const InputFile& file, const ReadOptions& options, const std::stop_token& stop);

/// A message about a line of the file's portion, counted from 1, with its line in the whole file.
Message locate(const InputFile& file, const ReadOptions& options, std::uint64_t line, std::string text,
               const std::stop_token& stop);

}  // namespace lmprep
