// The one pass over the ids that the steps need. It leaves a few numbers for each row, its statistics, from
// which the rows are chosen without reading them again.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "jobs/select/plan.hpp"
#include "jobs/select/steps/drop_reason.hpp"
#include "jobs/select/words/test_index.hpp"
#include "output/gather/pieces.hpp"

namespace lmprep {

/// The statistics of some consecutive units are a list of plain arrays. Appending each array of the following
/// units gives the statistics of all of them.
enum StatsArray : std::size_t {
  kUnitRows,       ///< A 64-bit count for each unit.
  kDigestShares,   ///< DigestShare.
  kTestDigest,     ///< With --exclude, a 64-bit hash of its words, with the first unit.
  kKeysMet,        ///< With --where, what RowCondition::take_keys_met() gives for each unit.
  kRowReasons,     ///< A DropReason for each row.
  kMeasures,       ///< What RowSizes takes.
  kQualityFaults,  ///< A QualityFault for each row that a filter drops.
  kTestMatches,    ///< A TestMatch for each contaminated row.
  kPieces,         ///< A UnitRowPiece for each piece that --split-long makes.
  kIdHashes,       ///< If rows are compared, a Hash128 for each row.
  kFirstBand,      ///< With --dedup near, a 64-bit key for each row, in an array for each band.
};

using RowStats = std::vector<std::string>;

/// What some blocks add to the digest of one of the set's files.
struct DigestShare {
  std::uint64_t file = 0;
  std::uint64_t hash = 0;
};

/// A piece whose row is counted within its unit.
struct UnitRowPiece {
  std::uint64_t unit = 0;
  RowPiece piece;
};

std::size_t stats_arrays(const SelectOptions& options);

/// Judges the units [begin, end) in parallel. `take` gets the statistics of each of some runs of them, which
/// are numbered in order. Returns the number of runs.
std::size_t judge_units(Job& job, const SelectPlan& plan, std::size_t begin, std::size_t end,
                        Staging& staging, const std::function<void(std::size_t run, RowStats stats)>& take);

}  // namespace lmprep
