#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "lmprep/error.hpp"
#include "lmprep/text.hpp"
#include "text/encoding.hpp"
#include "text/normalizer.hpp"

namespace lmprep {

/// What was wrong with a chunk, and was mended. Lines count from 1 in the chunk.
struct Repairs {
  std::uint64_t count = 0;  ///< Sequences replaced, or lines dropped.
  std::uint64_t first_line = 0;
  std::vector<std::uint32_t> dropped_lines;

  /// The line that a line of the cleaned chunk had before.
  std::uint64_t original_line(std::uint64_t line) const;
  /// Counts these lines of the cleaned chunk, which a later stage left out or mended.
  void add_later(const std::vector<std::uint32_t>& lines);
};

/// The error for the invalid sequence at `offset`, with its line in `text` and no path.
Error invalid_text_error(std::string_view text, std::size_t offset, const Encoding& encoding);

/// Throws that error if there is an invalid sequence.
void require_utf8(std::string_view text);

/// Appends the text with U+FFFD for each invalid sequence, and returns their number.
std::size_t append_mended(std::string_view text, Buffer<char>& out);

/// Puts a space for each CR that no LF follows.
void blank_lone_crs(std::span<char> text);

/// Applies TextOptions to chunks. One per worker.
class Cleaner {
 public:
  explicit Cleaner(TextOptions options);
  ~Cleaner();

  /// Replaces the text in `buffer` from `begin` on. With the default options and UTF-8 it does
  /// nothing: words are then validated when first seen.
  void clean(Buffer<char>& buffer, std::size_t& begin, const Encoding& encoding, Repairs& repairs);

 private:
  class Segmenter;

  void transcode(std::string_view text, const std::string& encoding);
  void replace_invalid(std::string_view text, Repairs& repairs);
  void skip_invalid(std::string_view text, Repairs& repairs);
  void lowercase(std::string_view text);

  TextOptions options_;
  Buffer<char> out_;
  std::string transcoder_name_;
  std::unique_ptr<Transcoder> transcoder_;
  std::optional<Normalizer> normalizer_;
  std::unique_ptr<Segmenter> segmenter_;
};

}  // namespace lmprep
