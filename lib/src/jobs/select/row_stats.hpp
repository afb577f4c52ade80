// The one pass over the ids that the steps need. It leaves a few numbers for each row, its statistics, from
// which the rows are chosen without reading them again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/select/plan.hpp"
#include "jobs/select/steps/drop_reason.hpp"
#include "jobs/select/words/test_index.hpp"
#include "output/gather/picks.hpp"
#include "output/packed_arrays.hpp"

namespace lmprep {

/// What some blocks add to the digest of one of the set's files.
struct DigestShare {
  std::uint64_t file = 0;
  std::uint64_t hash = 0;
};

/// The statistics of some consecutive units.
struct RowStats {
  struct Unit {
    std::uint32_t rows = 0;
    std::uint32_t pieces = 0;
  };

  std::vector<Unit> units;
  std::vector<DropReason> reasons;
  std::vector<std::uint32_t> measures;
  /// Those that --split-long makes.
  std::vector<RowPiece> pieces;
  std::vector<DigestShare> digest_shares;
  /// With --where, what RowCondition::take_keys_met() gives for each unit.
  std::string keys_met;
  /// With --exclude, a hash of its words, with the first unit.
  std::vector<std::uint64_t> test_hash;

  std::string pack() const {
    return pack_arrays(units, reasons, measures, pieces, digest_shares, keys_met, test_hash);
  }
  void unpack(std::string_view block) {
    unpack_arrays(block, units, reasons, measures, pieces, digest_shares, keys_met, test_hash);
  }
};

/// The order of a block on these is the number of its first unit.
enum StatsChannel : std::size_t {
  kRowStats,
  kQualityFaults,  ///< A QualityFault for each row that a filter drops.
  kTestMatches,    ///< A TestMatch for each contaminated row.
  kStatsChannels,
};

/// Judges the units [begin, end) in parallel. `keys` gets the rows' keys, if rows are compared.
void judge_units(Job& job, const SelectPlan& plan, std::size_t begin, std::size_t end, Staging& staging,
                 BlockSink& stats, BlockSink& keys);

}  // namespace lmprep
