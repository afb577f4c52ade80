// Python's white space and universal newlines, a character at a time. The splitter is the fast form.
#pragma once

#include <cstdint>
#include <string_view>

namespace lmprep {

/// The length of the separator that `text` starts with, or 0.
std::size_t separator_at_start(std::string_view text);
std::size_t separator_at_end(std::string_view text);

std::string_view trim_start(std::string_view text);
std::string_view trim_end(std::string_view text);

/// Removes the next word, and the separators before it, from `text`. Empty if there is none.
std::string_view take_word(std::string_view& text);
/// Removes the next line from `text`, and returns it without its LF, CRLF or CR.
std::string_view take_line(std::string_view& text);
/// The line, from 1, that holds the byte at `offset`.
std::uint64_t line_at(std::string_view text, std::size_t offset);

/// Where text in some encoding may be cut without cutting a word, a character or a CRLF.
struct Cuts {
  enum class After { any_separator, ascii_separator, line_end, line_feed };

  After after = After::any_separator;  ///< any_separator needs UTF-8.
  std::size_t unit_bytes = 1;
  bool big_endian = false;

  /// The first cut at or after `from` and before the last unit, or npos.
  std::size_t operator()(std::string_view text, std::size_t from) const;
};

}  // namespace lmprep
