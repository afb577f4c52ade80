#include "batch/packed/best_fit.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace lmprep::packed {
namespace {

/// The rows that have room left. Since the items only get shorter, the best row needs no search.
///
/// The rows that can hold the current item are a stack, with the least room on top. The top row takes the
/// item, and then has less room than any below it, so it stays on top for as long as the items fit. After
/// that it waits. When the items have shrunk to its room, that room is again less than any on the stack.
class OpenRows {
 public:
  explicit OpenRows(std::uint32_t capacity) : capacity_(capacity) {}

  /// Returns the item's row. It must be no longer than the one before.
  std::uint32_t place(std::uint32_t length) {
    admit_rows_for(length);
    if (fitting_.empty()) {
      fitting_.push_back({.number = rows_, .room = capacity_});
      ++rows_;
    }
    Row& best = fitting_.back();
    const std::uint32_t number = best.number;
    best.room -= length;
    if (best.room < length) {
      if (best.room != 0) waiting_[best.room].push_back(number);
      fitting_.pop_back();
    }
    return number;
  }

  std::uint32_t rows() const { return rows_; }

 private:
  struct Row {
    std::uint32_t number;
    std::uint32_t room;
  };

  void admit_rows_for(std::uint32_t length) {
    while (!waiting_.empty() && waiting_.begin()->first >= length) {
      const auto entry = waiting_.extract(waiting_.begin());
      // Backwards, so that the row that has waited longest is on top.
      for (auto number = entry.mapped().rbegin(); number != entry.mapped().rend(); ++number)
        fitting_.push_back({.number = *number, .room = entry.key()});
    }
  }

  std::uint32_t capacity_;
  std::uint32_t rows_ = 0;
  std::vector<Row> fitting_;
  std::map<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> waiting_;  ///< By room.
};

Order longest_first(std::span<const std::uint32_t> lengths, std::uint32_t capacity,
                    const std::stop_token& stop) {
  std::vector<std::uint32_t> shortfalls(lengths.size());
  std::ranges::transform(lengths, shortfalls.begin(),
                         [&](std::uint32_t length) { return capacity - length; });
  Order order = natural_order(lengths.size());
  sort_by_length(order, shortfalls, stop);
  return order;
}

}  // namespace

RowsOfItems best_fit_decreasing(std::span<const std::uint32_t> lengths, std::uint32_t capacity,
                                const std::stop_token& stop) {
  const Order order = longest_first(lengths, capacity, stop);
  OpenRows open(capacity);
  std::vector<std::uint32_t> row_of_sorted(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    throw_if_stopped(stop);
    row_of_sorted[i] = open.place(lengths[order[i]]);
  }

  // A counting sort by row. It fills each row from its end, which leaves the bounds at the rows' starts.
  RowsOfItems rows{.items = Order(order.size()),
                   .bounds = std::vector<std::uint32_t>(open.rows() + std::size_t{1})};
  for (const std::uint32_t row : row_of_sorted) ++rows.bounds[row];
  std::partial_sum(rows.bounds.begin(), rows.bounds.end(), rows.bounds.begin());
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::uint32_t place = --rows.bounds[row_of_sorted[i]];
    rows.items[place] = order[i];
  }
  return rows;
}

}  // namespace lmprep::packed
