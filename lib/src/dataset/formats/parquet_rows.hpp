// From the columns of a Parquet file to documents, as a Hugging Face trainer would see them: without their
// padding, each with its loss mask, and those of a packed row apart.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/format.hpp"
#include "io/arrow/table_file.hpp"

namespace lmprep {

inline constexpr std::string_view kIdsColumn = "input_ids";
inline constexpr std::string_view kLabelsColumn = "labels";

/// Whether lmprep or a trainer takes a column of this name for a part of the tokens.
bool is_token_column(std::string_view name);

/// Decodes a file's row groups. Thread-safe.
class ParquetRows {
 public:
  /// Reads only the footer. Throws ErrorKind::not_found without ids, and ErrorKind::data for an unknown mask.
  explicit ParquetRows(const std::string& path);

  const std::vector<std::uint64_t>& group_rows() const { return file_.group_rows(); }
  bool has_mask() const;
  /// Whether a row may hold several documents.
  bool may_be_packed() const;
  /// Throws if the columns contradict each other.
  IdTable::Group read_group(std::size_t number) const;

 private:
  bool has_column(std::string_view name) const;

  std::string path_;
  TableFile file_;
  /// Those that are read, and their numbers in the file.
  std::vector<std::string_view> names_;
  std::vector<ColumnPath> columns_;
};

}  // namespace lmprep
