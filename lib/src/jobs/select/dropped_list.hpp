// The lines of --dropped. They show each row's tag and text, so the dropped rows are read once more.
#pragma once

#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

#include "jobs/select/row_stats.hpp"

namespace lmprep {

/// A row of an input or of a reference, counted through all of its shards.
struct InputRow {
  std::uint64_t input = 0;
  std::uint64_t row = 0;
};

struct DroppedRow {
  std::uint32_t unit = 0;
  std::uint32_t row_in_unit = 0;
  std::uint64_t row_in_input = 0;
  DropReason reason = DropReason::none;
  /// For a duplicate, the row that it repeats.
  std::variant<std::monostate, QualityFault, TestMatch, InputRow> cause = {};
};

/// Appends some of the next rows, in order, or none at the end.
using NextDroppedRows = std::function<void(std::vector<DroppedRow>& rows)>;

/// Closes the file.
void write_dropped_rows(Job& job, const SelectPlan& plan, const NextDroppedRows& next, OutputFile& file);

}  // namespace lmprep
