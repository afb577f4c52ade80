// From the links between rows with equal keys to the rows that are dropped.
#pragma once

#include <cstdint>
#include <functional>

#include "jobs/select/choice/judged_rows.hpp"
#include "jobs/select/choice/number_array.hpp"

namespace lmprep {

/// Groups of rows that are linked, directly or by way of others. Each is known by its head. That is its first
/// row from `first_reference` on, or else its very first.
class LinkedRows {
 public:
  LinkedRows(std::uint64_t rows, std::uint64_t first_reference);

  void link(std::uint64_t one, std::uint64_t other);
  /// Afterwards, the row points straight to it.
  std::uint64_t head_of(std::uint64_t row);
  /// What the row points to, which is itself or a row that comes before it as a head.
  std::uint64_t parent_of(std::uint64_t row) const { return parents_[row]; }
  /// No other row may lead to its head through this one.
  void unlink(std::uint64_t row) { parents_.set(row, row); }

 private:
  NumberArray parents_;
  std::uint64_t first_reference_;
};

/// Gives each duplicate its reason. Then it calls `visit`, if there is one, with each of them in order and
/// the row that it repeats.
void drop_duplicates(Job& job, const SelectPlan& plan, const BlockSource& links, JudgedRows& rows,
                     const std::function<void(std::uint64_t row, std::uint64_t original)>& visit);

}  // namespace lmprep
