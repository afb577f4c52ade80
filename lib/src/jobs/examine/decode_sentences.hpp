#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "jobs/examine/subword_joiner.hpp"

namespace lmprep {

struct PrintedSide {
  /// It has its dictionary, unless ids are printed.
  const StoredDataset& dataset;
  const SubwordJoiner* joiner = nullptr;
};

struct PrintedSentences {
  /// One dataset, or the two of a pair.
  std::vector<PrintedSide> sides;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Prints a line for each of the sentences [begin, end), with a tab between its sides.
void print_sentences(Job& job, const PrintedSentences& sentences, const DecodeOptions& options,
                     const std::function<void(std::string_view)>& write);

}  // namespace lmprep
