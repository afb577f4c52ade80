#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "batch/order.hpp"

namespace lmprep::packed {

/// Row i holds `items[bounds[i]]` up to `items[bounds[i + 1]]`.
struct RowsOfItems {
  Order items;
  std::vector<std::uint32_t> bounds;

  std::size_t size() const { return bounds.size() - 1; }
  std::span<const std::uint32_t> operator[](std::size_t row) const {
    return std::span(items).subspan(bounds[row], bounds[row + 1] - bounds[row]);
  }
};

/// Puts each item, longest first, in the row with the least room that holds it. Ties go as in TRL: equal
/// items keep their order, and of rows with equal room the one that came to it first is taken. Rows are in
/// the order of their making. Each length must be from 1 to `capacity`.
RowsOfItems best_fit_decreasing(std::span<const std::uint32_t> lengths, std::uint32_t capacity,
                                const std::stop_token& stop);

}  // namespace lmprep::packed
