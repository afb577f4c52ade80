// How many lines each file of a text has, and whether another text's match them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "io/input.hpp"
#include "store/tally.hpp"

namespace lmprep {

struct TextLines {
  struct File {
    std::string name;
    /// The name without the text's suffix or a codec's, which its partner on the other side shares.
    std::string key;
    std::uint64_t lines = 0;
  };

  /// `tally` is that of all `shards`. Their files' names end in `suffix`.
  static TextLines of(std::span<const Input> shards, const std::string& suffix, Tally tally);

  /// For a sentence, counted from 0. One past the last is the line after the last file.
  Message at_sentence(std::uint64_t sentence, std::string text) const;

  std::string name;
  Tally tally;
  /// Empty if the lines were not counted by these files.
  std::vector<File> files = {};
};

/// Throws unless the two texts have as many lines.
void check_equal_totals(const TextLines& first, const TextLines& second, bool exact_would_pass);

/// For texts with equal totals. If their files' names correspond, throws unless those come in the same order
/// and have as many lines. Warns if only some correspond.
void check_file_by_file(const TextLines& first, const TextLines& second, const Warn& warn);

}  // namespace lmprep
