// The rows of a job as the choice sees them. Only their reasons are in memory. All else that was noted of
// them is read from the exchange again for each pass.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/stop.hpp"
#include "jobs/select/choice/outcome.hpp"
#include "jobs/select/row_keys.hpp"
#include "jobs/select/row_stats.hpp"

namespace lmprep {

/// A row, or a piece of one.
struct Pick {
  UnitRow place;
  std::uint64_t row = 0;  ///< Among all.
  std::array<std::uint32_t, RowMeasures::kMost> measures = {};
  std::optional<RowPiece> piece = {};
};

/// For one thread, whose passes must not nest.
class JudgedRows {
 public:
  /// Throws if an input's digest is not its manifest's, or a key of --where is unknown. It fills in the
  /// outcome's hashes.
  JudgedRows(Job& job, const SelectPlan& plan, const BlockSource& stats, Outcome& outcome);

  std::uint64_t number_of(UnitRow row) const { return unit_starts_[row.unit] + row.row; }
  /// References count as further inputs, and the end of all as one more.
  std::uint64_t first_row_of(std::size_t input) const { return unit_starts_[first_units_[input]]; }
  std::uint64_t first_reference() const { return first_row_of(plan_.inputs.names.size()); }
  std::uint64_t first_row_in_unit(std::size_t unit) const { return unit_starts_[unit]; }
  InputRow in_input(std::uint64_t row) const;
  std::span<DropReason> reasons_of(std::size_t input) {
    return std::span(reasons).subspan(first_row_of(input), first_row_of(input + 1) - first_row_of(input));
  }

  /// Calls `visit` with each row of an input as a whole, and the pieces that --split-long has made of it.
  template <class Visit>
  void for_each_row(std::size_t input, Visit visit) {
    Pick pick;
    const std::size_t width = measures.count();
    for (std::size_t unit = first_units_[input]; unit < first_units_[input + 1]; ++unit) {
      const UnitStats stats = load_unit(unit);
      const std::uint32_t* next = stats.measures;
      const RowPiece* piece = stats.pieces.data();
      pick.place = {static_cast<std::uint32_t>(unit), 0};
      for (pick.row = unit_starts_[unit]; pick.row < unit_starts_[unit + 1]; ++pick.row, ++pick.place.row) {
        for (std::size_t i = 0; i < width; ++i) pick.measures[i] = *next++;
        const RowPiece* first_piece = piece;
        while (piece != std::to_address(stats.pieces.end()) && piece->row == pick.place.row) ++piece;
        visit(pick, std::span(first_piece, piece));
      }
    }
  }

  /// Calls `visit` with the row, or else with each of its pieces.
  template <class Visit>
  void for_each_pick_of(const Pick& row, std::span<const RowPiece> pieces, Visit&& visit) const {
    if (pieces.empty()) visit(row);
    for (const RowPiece& piece : pieces) visit(piece_of(row, piece));
  }

  /// Calls `visit` with each pick that an input has left to draw from.
  template <class Visit>
  void for_each_left(std::size_t input, Visit visit) {
    for_each_row(input, [&](const Pick& row, std::span<const RowPiece> pieces) {
      if (is_left(reasons[row.row])) for_each_pick_of(row, pieces, visit);
    });
  }

  static bool is_left(DropReason reason) {
    return reason == DropReason::none || reason == DropReason::not_drawn;
  }

  Pick piece_of(Pick pick, const RowPiece& piece) const {
    pick.piece = piece;
    measures.cut(pick.measures.data(), piece);
    return pick;
  }
  std::uint32_t tokens_of(const Pick& pick) const { return measures.text_tokens_of(pick.measures.data()); }

  const RowMeasures measures;
  std::vector<DropReason> reasons;

 private:
  struct UnitStats {
    const std::uint32_t* measures;
    std::span<const RowPiece> pieces;
  };

  void load_block(std::size_t number);
  UnitStats load_unit(std::size_t unit);
  void survey(Outcome& outcome);
  void check_keys(const std::vector<std::string>& keys_met) const;

  const SelectPlan& plan_;
  const std::stop_token& stop_;
  const BlockSource& source_;
  std::vector<Block> blocks_;
  /// Each unit's first row, and then the number of rows.
  std::vector<std::uint64_t> unit_starts_ = {0};
  std::vector<std::uint64_t> first_units_;

  BlockBuffer buffer_;
  std::size_t loaded_ = SIZE_MAX;
  RowStats stats_;
};

}  // namespace lmprep
