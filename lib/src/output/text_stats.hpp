#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataset/tags/kept_columns.hpp"
#include "lmprep/error.hpp"
#include "text/line_endings.hpp"
#include "text/where/tally.hpp"

namespace lmprep {

/// What it takes to join a part's tags with those of other parts.
struct TagStats {
  /// A shard may begin in the middle of a file, and cannot know the line there. So many of its first rows
  /// count their lines from its own start.
  std::uint64_t open_rows = 0;
  /// The lines that it has read of its last file, and whether they were the first of that.
  std::uint64_t last_file_lines = 0;
  bool begins_last_file = false;
  /// Among its ids. They are counted only where they will divide the rows.
  std::uint64_t delimiters = 0;
  KeptTypes types;
};

/// What a pass found in one text, or in one shard of it.
struct TextStats {
  std::uint64_t text_bytes = 0;
  std::uint64_t lines = 0;
  std::uint64_t tokens = 0;
  std::uint64_t replaced = 0;

  /// The number of lines before each file or portion.
  std::vector<std::uint64_t> first_lines;
  /// Some of the commonest.
  std::vector<std::string> unknown_words;
  std::optional<Message> first_lone_cr;
  /// Of a text of records, whose `lines` are sequences.
  std::uint64_t documents = 0;
  std::uint64_t skipped = 0;
  /// These two are counted only in a text whose lines are paired.
  std::uint64_t blank_lines = 0;
  LineEndings endings;
  WhereTally where;
  /// Of several parts, only the types.
  TagStats tags;

  /// Adds the shard that follows.
  TextStats& operator+=(const TextStats& next) {
    for (const std::uint64_t first : next.first_lines) first_lines.push_back(lines + first);
    endings.append(next.endings, lines);
    text_bytes += next.text_bytes;
    lines += next.lines;
    tokens += next.tokens;
    replaced += next.replaced;
    documents += next.documents;
    skipped += next.skipped;
    where += next.where;
    add_kept_types(next.tags.types, tags.types);
    blank_lines += next.blank_lines;
    if (unknown_words.empty()) unknown_words = next.unknown_words;
    if (!first_lone_cr) first_lone_cr = next.first_lone_cr;
    return *this;
  }
};

}  // namespace lmprep
