#pragma once

#include <optional>
#include <string>

#include "source/tables/text_column.hpp"
#include "text/where/value.hpp"

namespace lmprep {

/// The way from a table's rows to the value of one key of --where. It is made from a schema, and then reads
/// any batch of that schema. Thread-safe.
class ValueColumn {
 public:
  /// Finds the key as TextColumn does. Errors carry no path or line.
  ValueColumn(const ArrowSchema& table, const std::string& key, const ReadOptions& options);

  const arrow_module::ColumnPath& path() const { return column_.path(); }

  /// Whether the value lies within JSON, of which a schema tells nothing.
  bool is_in_json() const { return is_whole_record_ || column_.is_read_as_json(); }
  /// For a column that is. Replaces `out` by an object that has the key.
  void make_json_record(const ArrowArray& batch, std::int64_t row, std::string& out) const;

  /// For one that is not. It points into the batch.
  KeyValue value(const ArrowArray& batch, std::int64_t row) const;
  /// A value of the kind that all of them have, unless they are null.
  const KeyValue& sample() const { return sample_; }
  /// Whether it may hold NaN.
  bool has_floats() const { return format_ == "e" || format_ == "f" || format_ == "g"; }

 private:
  struct Decimal {
    int scale = 0;
    int bits = 128;
  };

  KeyValue::Number number_in(const ArrowArray& array, std::int64_t slot) const;
  KeyValue::Number decimal_in(const ArrowArray& array, std::int64_t slot) const;
  std::string_view text_in(const ArrowArray& array, std::int64_t slot) const;

  /// The table is a bare array of strings, and each is a record.
  bool is_whole_record_;
  TextColumn column_;
  /// Of the values, and of their codes if they are in a dictionary.
  std::string format_;
  std::optional<char> code_format_;
  std::optional<Decimal> decimal_;
  KeyValue sample_;
};

}  // namespace lmprep
