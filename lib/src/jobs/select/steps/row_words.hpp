// --exclude and --dedup near, which see a row's words without making text of it.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "jobs/select/plan.hpp"
#include "jobs/select/words/example_bands.hpp"
#include "jobs/select/words/test_index.hpp"

namespace lmprep {

/// What the workers share. It is empty unless one of the two steps is asked for.
class WordTables {
 public:
  WordTables(Job& job, const SelectPlan& plan, Staging& staging);

  std::vector<TokenWords> by_side;
  std::optional<TestIndex> tests;

 private:
  std::deque<Spellings> spellings_;
};

/// One for each worker.
class RowWords {
 public:
  RowWords(const SelectPlan& plan, const WordTables& tables, Kernel kernel);

  std::optional<TestMatch> find_test_text(const Row& row);
  /// MinHash's key for each band, valid until the next call.
  std::span<const std::uint64_t> bands_of(const Row& row);

 private:
  std::span<const std::uint64_t> words_of(const Row& row, std::size_t side);

  const SelectPlan& plan_;
  const WordTables& tables_;
  WordHasher hasher_;
  WordHashes words_;
  WordRuns runs_;
  MinHasher minhasher_;
  ExampleBands example_bands_;
};

}  // namespace lmprep
