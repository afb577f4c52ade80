#include "source/tables/row_filter.hpp"

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"

namespace lmprep {
namespace {

KeyValue value_of_bound(const arrow_module::Bound& bound, KeyValue sample) {
  sample.number = bound.number;
  sample.text = bound.text;
  return sample;
}

bool may_hold_in_group(const Comparison& comparison, const ValueColumn& column,
                       const arrow_module::Statistics& statistics) {
  if (column.is_in_json()) return true;
  if (statistics.has_only_nulls) return false;
  if (!statistics.has_bounds || column.sample().kind == KeyValue::Kind::null) return true;
  // The bounds leave NaN out.
  if (column.has_floats() && comparison.holds(KeyValue::of_number(std::nan("")))) return true;
  return comparison.may_hold_between(value_of_bound(statistics.least, column.sample()),
                                     value_of_bound(statistics.most, column.sample()));
}

}  // namespace

std::vector<ValueColumn> find_value_columns(const ArrowSchema& table, const ReadOptions& options,
                                            const std::string& name) {
  std::vector<ValueColumn> columns;
  if (!options.where) return columns;
  try {
    for (const Comparison& comparison : options.where->comparisons())
      comparison.check_kind(columns.emplace_back(table, comparison.key(), options).sample());
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, name);
  }
  return columns;
}

std::vector<std::size_t> find_failing_groups(const TableFile& table, const TableSelection& selection,
                                             const Condition& condition,
                                             const std::vector<ValueColumn>& columns) {
  // Only the first row shows whether JSON has a key.
  const bool needs_first_row = std::ranges::any_of(columns, &ValueColumn::is_in_json);
  const auto fails = [&](std::size_t group) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!may_hold_in_group(condition.comparisons()[i], columns[i],
                             table.statistics(group, columns[i].path())))
        return true;
    }
    return false;
  };
  std::vector<std::size_t> failing;
  for (std::size_t group = selection.first_group; group < selection.end_group; ++group) {
    if ((group != 0 || !needs_first_row) && fails(group)) failing.push_back(group);
  }
  return failing;
}

RowFilter::RowFilter(const Condition* condition, const std::vector<ValueColumn>& columns)
    : condition_(condition), columns_(columns), values_(columns.size()), json_readers_(columns.size()) {}

bool RowFilter::keeps(const ArrowArray& batch, std::int64_t row, std::uint32_t line, WhereTally& tally) {
  if (condition_ == nullptr) return true;
  for (std::size_t i = 0; i < columns_.size(); ++i)
    values_[i] = columns_[i].is_in_json() ? value_in_json(i, batch, row) : columns_[i].value(batch, row);
  return tally.test(*condition_, values_, line);
}

KeyValue RowFilter::value_in_json(std::size_t column, const ArrowArray& batch, std::int64_t row) {
  std::optional<JsonRecordReader>& reader = json_readers_[column];
  if (!reader) reader.emplace(std::vector{condition_->comparisons()[column].key()});
  columns_[column].make_json_record(batch, row, json_);
  json_.reserve(json_.size() + kPadding);
  return reader->read_values(json_)[0];
}

}  // namespace lmprep
