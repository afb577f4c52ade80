// What --dedup exact compares, and what --valid-fraction goes by. docs/reference/formats.md defines the hash.
#pragma once

#include "base/buffer.hpp"
#include "base/hash.hpp"
#include "jobs/select/plan.hpp"
#include "output/gather/picks.hpp"
#include "rows/row.hpp"

namespace lmprep {

/// One for each worker.
class RowHasher {
 public:
  explicit RowHasher(const SelectPlan& plan) : plan_(plan) {}

  Hash128 hash_ids(const Row& row);
  /// That of the row which a piece becomes.
  Hash128 hash_piece(const Row& row, const RowPiece& piece);
  /// The same ids under another mask teach something else, and are no copy.
  Hash128 with_mask(Hash128 ids, const Row& row) const;
  bool holds_out(Hash128 ids) const {
    return static_cast<double>(ids.high >> 11) < plan_.options.valid_fraction * 0x1p53;
  }

 private:
  Hash128 hash_side(IdRun ids);

  const SelectPlan& plan_;
  Buffer<std::uint16_t> narrow_;
};

/// Empty if the row has none. It leaves out the delimiter, as the ids that are compared do.
std::string_view mask_without_delimiter(const Row& row, const RowForm& form);

}  // namespace lmprep
