#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/error.hpp"
#include "text/line_endings.hpp"
#include "text/where/tally.hpp"

namespace lmprep {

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
    blank_lines += next.blank_lines;
    if (unknown_words.empty()) unknown_words = next.unknown_words;
    if (!first_lone_cr) first_lone_cr = next.first_lone_cr;
    return *this;
  }
};

}  // namespace lmprep
