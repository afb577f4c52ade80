// The one pass over the ids that the steps need. It leaves a few numbers for each row, its *marks*, from
// which the rows are chosen without reading them again.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "jobs/select/plan.hpp"
#include "jobs/select/words/test_index.hpp"

namespace lmprep {

/// What becomes of a row. The reasons to drop one are in the order of the steps.
enum class Fate : std::uint8_t {
  kept,
  held_out,  ///< Unless a later step drops it as a duplicate.
  too_short,
  too_long,
  lopsided,
  contaminated,
  exact_duplicate,
  near_duplicate,
  not_drawn,
};

inline constexpr std::size_t kFates = 9;

inline bool is_dropped(Fate fate) { return fate > Fate::held_out; }

/// The marks of some consecutive units are a list of plain arrays. Appending each array of the following
/// units gives the marks of all of them.
enum MarkArray : std::size_t {
  kUnitRows,      ///< A 64-bit count for each unit.
  kDigestShares,  ///< DigestShare.
  kTestDigest,    ///< With --exclude, a 64-bit hash of its words, with the first unit.
  kFateMarks,     ///< A Fate for each row.
  kMeasures,      ///< What RowSizes takes.
  kTestMatches,   ///< A TestLine for each contaminated row.
  kIdHashes,      ///< With --dedup, a Hash128 for each row.
  kFirstBand,     ///< With --dedup near, a 64-bit key for each row, in an array for each band.
};

using Marks = std::vector<std::string>;

/// What some blocks add to the digest of one of the set's files.
struct DigestShare {
  std::uint64_t file = 0;
  std::uint64_t hash = 0;
};

std::size_t mark_arrays(const SelectOptions& options);

/// Marks the units [begin, end) in parallel. `take` gets the marks of each of some runs of them, which are
/// numbered in order. Returns the number of runs.
std::size_t mark_units(Job& job, const SelectPlan& plan, std::size_t begin, std::size_t end, Staging& staging,
                       const std::function<void(std::size_t run, Marks marks)>& take);

}  // namespace lmprep
