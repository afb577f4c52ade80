#pragma once

#include <cstdint>
#include <map>

#include "dataset/reader.hpp"
#include "lmprep/examine.hpp"
#include "run/job.hpp"

namespace lmprep {

/// Sentences by length. A `.bin` of N tokens has at most sqrt(2N) distinct lengths.
using LengthCounts = std::map<std::uint64_t, std::uint64_t>;

LengthCounts count_lengths(Job& job, const DatasetReader& reader);

/// Fills in the number of sentences, the percentiles and the histogram.
void describe_lengths(const LengthCounts& counts, DatasetProfile& profile);

}  // namespace lmprep
