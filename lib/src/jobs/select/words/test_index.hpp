#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "jobs/select/words/word_hasher.hpp"

namespace lmprep {

/// Where a test text is.
struct TestLine {
  std::uint64_t file = 0;
  std::uint64_t line = 0;  ///< From 1.

  bool operator==(const TestLine&) const = default;
};

/// Some of a row's words, which a test text has too.
struct TestMatch {
  TestLine line;
  std::uint64_t first_word = 0;
  std::uint32_t words = 0;
  std::uint32_t side = 0;
};

/// The runs of words that no row may hold.
struct TestRuns {
  /// From `first_word` up to the next source, the words come from `line`.
  struct Source {
    std::uint64_t first_word = 0;
    TestLine line;
  };

  std::vector<std::uint64_t> words;
  /// For each word, the length of the run that begins with it, or 0.
  std::vector<std::uint16_t> lengths;
  std::vector<Source> sources;
};

/// Finds TestRuns in rows. Thread-safe.
///
/// A small filter of the runs' beginnings, as long as the shortest run, turns away nearly all of a row's
/// positions with one load. The others look up each length that a run has, and compare the words.
class TestIndex {
 public:
  explicit TestIndex(TestRuns runs);

  /// Of all words that it holds.
  std::uint64_t digest() const;
  std::size_t longest() const { return lengths_.empty() ? 0 : lengths_.back(); }
  /// The run which begins earliest in `words`, and is the shortest of those, with its first source. `runs` is
  /// scratch space for runs of longest() words.
  std::optional<TestMatch> find(std::span<const std::uint64_t> words, WordRuns& runs) const;

 private:
  struct Slot {
    std::uint32_t first_word = 0;
    std::uint16_t length = 0;  ///< 0 if it is free.
    std::uint16_t tag = 0;
  };

  /// The slot that holds these words, or else the free one for them.
  std::size_t slot_of(std::uint64_t hash, std::span<const std::uint64_t> words) const;

  std::vector<std::uint64_t> words_;
  std::vector<TestRuns::Source> sources_;
  std::vector<std::size_t> lengths_;  ///< Ascending.
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> filter_;
};

}  // namespace lmprep
