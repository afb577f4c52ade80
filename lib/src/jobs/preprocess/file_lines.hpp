// How many lines each file of a text has, and whether another text's match them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "output/text_stats.hpp"

namespace lmprep {

struct TextLines {
  struct File {
    std::string name;
    /// The name without the text's suffix or a codec's, which its partner on the other side shares.
    std::string key;
    std::uint64_t lines = 0;
  };

  /// `stats` is that of all `shards`. Their files' names end in `suffix`.
  static TextLines of(std::span<const Input> shards, const std::string& suffix, TextStats stats);

  /// For a sentence, counted from 0. One past the last is the line after the last file.
  Message at_sentence(std::uint64_t sentence, std::string text) const;

  std::string name;
  TextStats stats;
  /// Empty if the lines were not counted by these files.
  std::vector<File> files = {};
};

/// Throws unless the two texts have as many lines.
void check_equal_totals(const TextLines& first, const TextLines& second, bool exact_would_pass);

/// For texts with equal totals. Throws if stray CRs on the two sides only make up for each other.
void check_lone_crs(const TextLines& source, const TextLines& target);
/// For one side of a pair whose other side is not read. Throws if it has stray CRs.
void check_lone_crs(const TextLines& only_side);

/// For texts with equal totals. Throws if their files seem meant as partners, by their names or their number,
/// but differ in their order or their lines, or if only some have a partner.
void check_file_by_file(const TextLines& first, const TextLines& second);

}  // namespace lmprep
