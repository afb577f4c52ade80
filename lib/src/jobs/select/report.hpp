// What select tells of its choice: the report, and the list of dropped rows.
#pragma once

#include <optional>
#include <vector>

#include "jobs/select/choice.hpp"

namespace lmprep {

/// What the steps found of each row.
struct RowVerdicts {
  std::vector<DropReason> reasons;
  /// The first row of each input and of each reference, and then the number of rows.
  std::vector<std::uint64_t> input_starts;
  /// For a duplicate, the row that it repeats.
  std::vector<std::uint64_t> originals;
  /// One for each row that a filter drops.
  std::vector<QualityFault> quality_faults;
  /// One for each contaminated row.
  std::vector<TestLine> test_lines;
};

/// Closes the file.
void write_dropped_rows(Job& job, const SelectPlan& plan, const RowVerdicts& verdicts, OutputFile& file);

/// A dry run only warns.
void refuse_empty_result(Job& job, const SelectPlan& plan, const Outcome& outcome);

/// Without the datasets' prefixes.
SelectReport report_outcome(const SelectPlan& plan, const Outcome& outcome);

}  // namespace lmprep
