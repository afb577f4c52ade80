// From the tokens of a batch back to their documents.
#pragma once

#include <cstdint>
#include <vector>

#include "lmprep/batches.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// Tokens that lie side by side in a dataset. They may belong to several documents.
struct TokenRun {
  Dataset dataset;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// The run of `count` tokens that begins `offset` tokens into a sentence.
TokenRun run_from(const Dataset& dataset, std::uint64_t sentence, std::uint64_t offset, std::uint64_t count);

/// For each row of a batch, the runs that it is made of. That is all a loader must tell for a trace.
using RowRuns = std::vector<std::vector<TokenRun>>;

Trace trace_of(const RowRuns& rows);

}  // namespace lmprep
