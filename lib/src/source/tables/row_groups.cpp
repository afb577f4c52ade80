#include "source/tables/row_groups.hpp"

#include <algorithm>

namespace lmprep {

RowGroups::RowGroups(const TableFile& table) {
  const std::vector<std::uint64_t>& group_rows = table.group_rows();
  for (const std::uint64_t rows : group_rows) first_rows_.push_back(first_rows_.back() + rows);
  // In whole numbers, so that all machines of a cluster agree.
  __extension__ using Wide = unsigned __int128;
  for (std::size_t group = 0; group < group_rows.size(); ++group) {
    const Wide middle_row = first_rows_[group] + group_rows[group] / 2;
    places_.push_back(static_cast<std::uint64_t>(middle_row * table.size() / (Wide{first_rows_.back()} + 1)));
  }
}

std::size_t RowGroups::groups_before(std::uint64_t offset) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(places_, offset) - places_.begin());
}

std::optional<std::uint64_t> RowGroups::find(std::uint64_t begin, std::uint64_t end) const {
  const std::size_t first = groups_before(begin);
  return first != groups_before(end) ? std::optional(places_[first]) : std::nullopt;
}

}  // namespace lmprep
