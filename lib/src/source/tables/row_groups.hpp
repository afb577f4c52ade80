#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/arrow/table_file.hpp"

namespace lmprep {

/// A Parquet file's row groups as places among its stored bytes, so that a Portion selects them as it does a
/// text's lines. A group's place is where its middle row would lie if all rows had one size. That depends on
/// no column, so both sides of a pair are divided alike.
class RowGroups {
 public:
  explicit RowGroups(const TableFile& table);

  /// The number of groups whose place is before `offset`.
  std::size_t groups_before(std::uint64_t offset) const;
  std::uint64_t rows_before(std::uint64_t offset) const { return first_rows_[groups_before(offset)]; }
  /// The first place in [begin, end).
  std::optional<std::uint64_t> find(std::uint64_t begin, std::uint64_t end) const;

 private:
  std::vector<std::uint64_t> places_;
  std::vector<std::uint64_t> first_rows_ = {0};
};

}  // namespace lmprep
