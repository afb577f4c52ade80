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

/// The runs of words that no row may hold: each `ngram` in a row of a test text, or all of a shorter one.
///
/// Every run begins with `shortest()` words. A small filter of those beginnings turns away nearly all of a
/// row's positions with one load. The others look up each length that a run has, and compare the words.
class TestIndex {
 public:
  explicit TestIndex(std::size_t ngram);

  /// A text with fewer words cannot be protected.
  std::size_t shortest() const { return shortest_; }
  /// It has at least shortest() words.
  void add(std::span<const std::uint64_t> words, TestLine line);
  /// After the last add(). From then on it is thread-safe.
  void finish();

  bool empty() const { return texts_.empty(); }
  /// Of all words that it holds.
  std::uint64_t digest() const;
  /// The first text that holds the run which begins earliest in `words`, and is the shortest of those. `runs`
  /// is scratch space for runs of `ngram` words.
  std::optional<TestLine> find(std::span<const std::uint64_t> words, WordRuns& runs) const;

 private:
  struct Text {
    std::uint64_t first_word = 0;
    TestLine line;
  };
  struct Slot {
    std::uint32_t first_word = 0;
    std::uint16_t length = 0;  ///< 0 if it is free.
    std::uint16_t tag = 0;
  };

  /// The slot that holds these words, or else the free one for them.
  std::size_t slot_of(std::uint64_t hash, std::span<const std::uint64_t> words) const;

  std::size_t ngram_;
  std::size_t shortest_;
  std::vector<std::uint64_t> words_;
  std::vector<Text> texts_;
  std::vector<std::size_t> lengths_;  ///< Ascending.
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> filter_;
};

}  // namespace lmprep
