// --where for a table.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/arrow/table_file.hpp"
#include "source/tables/value_column.hpp"
#include "text/json_record.hpp"
#include "text/where/condition.hpp"
#include "text/where/tally.hpp"

namespace lmprep {

/// One for each comparison of the options' condition, if there is one. Throws with the file's `name` for a
/// column that is missing or has another type, so that neither can hide in rows that are never read.
std::vector<ValueColumn> find_value_columns(const ArrowSchema& table, const ReadOptions& options,
                                            const std::string& name);

/// Those of the selection's row groups in which the statistics show that no row meets the condition.
std::vector<std::size_t> find_failing_groups(const TableFile& table, const TableSelection& selection,
                                             const Condition& condition,
                                             const std::vector<ValueColumn>& columns);

/// Tests rows for one worker.
class RowFilter {
 public:
  /// Without a condition it keeps everything. Both must outlive it.
  RowFilter(const Condition* condition, const std::vector<ValueColumn>& columns);

  bool keeps(const ArrowArray& batch, std::int64_t row, std::uint32_t line, WhereTally& tally);

 private:
  KeyValue value_in_json(std::size_t column, const ArrowArray& batch, std::int64_t row);

  const Condition* condition_;
  const std::vector<ValueColumn>& columns_;
  std::vector<KeyValue> values_;
  std::string json_;
  /// By column, since each holds the string that it gave.
  std::vector<std::optional<JsonRecordReader>> json_readers_;
};

}  // namespace lmprep
