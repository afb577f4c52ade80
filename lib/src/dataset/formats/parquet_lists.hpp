// Arrow's lists of integers, of whichever type, as plain arrays.
#pragma once

#include <cstdint>
#include <vector>

#include "base/buffer.hpp"
#include "io/arrow/c_data.hpp"

namespace lmprep {

bool is_list_column(const ArrowSchema& column);
bool holds_integer_lists(const ArrowSchema& column);
bool holds_boolean_lists(const ArrowSchema& column);
/// Among the lists, or among their items.
bool has_nulls(const ArrowArray& lists);

/// The rows of one column, end to end. A value that is negative or too large is kImpossibleId.
struct IntegerLists {
  Buffer<std::uint32_t> values;
  std::vector<std::uint64_t> ends;

  std::uint64_t start(std::size_t row) const { return row == 0 ? 0 : ends[row - 1]; }
  /// The column must hold lists of integers or booleans, without nulls.
  void append(const ArrowSchema& column, const ArrowArray& lists);
  /// Removes the other values from their rows.
  void keep(const std::vector<bool>& is_kept);
};

}  // namespace lmprep
