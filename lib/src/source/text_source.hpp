#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "io/chunk_reader.hpp"
#include "io/input.hpp"
#include "lmprep/preprocess.hpp"
#include "text/encoding.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// The longest line of a text that is cut at line ends only.
inline constexpr std::size_t kLongestWholeLine = 256 * kMiB;

struct ReadOptions {
  TextOptions text;
  bool exact_fairseq = false;
  /// Its lines match those of another text, so none may be dropped.
  bool lines_are_paired = false;

  /// If it is set, each line is a record of at most this many bytes.
  std::optional<std::size_t> longest_record = {};
  /// If it is set, each line is replaced by its subwords.
  const LoadedTokenizer* subword = nullptr;

  /// A line can only be parsed, tokenized or dropped if one worker sees all of it.
  bool needs_whole_lines() const {
    return longest_record || subword != nullptr || text.errors == InvalidText::skip;
  }
};

/// A file, opened as text.
struct TextSource {
  std::unique_ptr<ChunkReader> chunks;
  Encoding encoding;  ///< Of the chunks.
  std::uint64_t window_bytes = 0;
};

/// Throws if the file's start shows that it is not text.
TextSource open_text(const InputFile& file, const ReadOptions& options, std::size_t chunk_bytes,
                     const std::stop_token& stop);

/// Whether portions of the file can be read without all that precedes them.
bool is_divisible(const InputFile& file, const ReadOptions& options, const std::stop_token& stop);

/// A message about a line of the file's portion, counted from 1, with its line in the whole file.
Message locate(const InputFile& file, const ReadOptions& options, std::uint64_t line, std::string text,
               const std::stop_token& stop);

}  // namespace lmprep
