// Finding rows with equal keys, in time that is linear however many are equal.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/hash.hpp"
#include "jobs/select/row_stats.hpp"

namespace lmprep {

/// Groups of rows that are linked, directly or by way of others. Each is known by its first row.
class LinkedRows {
 public:
  explicit LinkedRows(std::uint64_t rows);

  void link(std::uint64_t one, std::uint64_t other);
  std::uint64_t first_of(std::uint64_t row);

 private:
  std::vector<std::uint64_t> earlier_;
};

/// For each row, the first with the same key. Dropped rows take no part, and give themselves, as does
/// kNoBand.
std::vector<std::uint64_t> find_first_equal(Workers& workers, std::span<const Hash128> keys,
                                            std::span<const DropReason> reasons);
std::vector<std::uint64_t> find_first_equal(Workers& workers, std::span<const std::uint64_t> keys,
                                            std::span<const DropReason> reasons);

}  // namespace lmprep
