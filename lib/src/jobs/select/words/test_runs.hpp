// Which runs of a test set's words prove a leak. test_runs.cpp and boilerplate.cpp have the rules.
#pragma once

#include <cstdint>
#include <vector>

#include "jobs/select/words/test_index.hpp"

namespace lmprep {

struct WordRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t count() const { return end - begin; }
};

/// The words of all test texts.
struct TestSet {
  enum class Role : std::uint32_t {
    text,
    question,
    id,      ///< Such as `test/17` or `world_history`. Items that differ only in these are copies.
    canary,  ///< It marks the benchmark, and is no part of the item.
  };
  struct Text {
    WordRange words;
    Role role = Role::text;
  };
  /// A record or a line.
  struct Item {
    TestLine line;
    std::vector<Text> texts = {};
  };

  std::vector<std::uint64_t> words;
  std::vector<WordTraits> traits;
  std::vector<Item> items;
};

struct ChosenRuns {
  TestRuns runs;
  /// Those in which no text is looked for by itself.
  std::vector<TestLine> short_items;
};

ChosenRuns choose_test_runs(TestSet tests, std::size_t ngram);

}  // namespace lmprep
