#include "jobs/select/steps/row_hashes.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace lmprep {

Hash128 RowHasher::hash_ids(const Row& row) {
  std::array<Hash128, 2> sides;
  for (std::size_t side = 0; side < plan_.sides(); ++side)
    sides[side] = hash_side(without_delimiter(row.tracks[side].ids, plan_.form()));
  return plan_.sides() == 1 ? sides[0] : hash_wide(bytes_of(sides), 0);
}

Hash128 RowHasher::hash_piece(const Row& row, const RowPiece& piece) {
  const IdRun all = row.tracks[0].ids;
  std::vector<std::uint32_t> ids;
  for (const IdRun part : {all.part(0, piece.head), all.part(piece.begin, piece.end - piece.begin),
                           all.part(all.size - piece.tail, piece.tail)})
    part.visit([&](auto own) { ids.insert(ids.end(), own.begin(), own.end()); });
  return hash_side(without_delimiter({bytes_of(ids).data(), ids.size()}, plan_.form()));
}

Hash128 RowHasher::with_mask(Hash128 ids, const Row& row) const {
  const std::string_view mask = mask_without_delimiter(row, plan_.form());
  if (!mask.empty()) ids.high = hash_block(mask, ids.high);
  return ids;
}

// By the ids' values, however they are stored: 16 bits each if they all fit.
Hash128 RowHasher::hash_side(IdRun ids) {
  if (ids.width == 2) return hash_wide(ids.bytes(), 0);
  narrow_.resize(ids.size);
  std::uint32_t all_bits = 0;
  ids.visit([&](auto wide) {
    for (const std::uint32_t id : wide) all_bits |= id;
    if (all_bits > UINT16_MAX) return;
    std::ranges::transform(wide, narrow_.begin(),
                           [](std::uint32_t id) { return static_cast<std::uint16_t>(id); });
  });
  return all_bits > UINT16_MAX ? hash_wide(ids.bytes(), 1) : hash_wide(bytes_of(narrow_), 0);
}

std::string_view mask_without_delimiter(const Row& row, const RowForm& form) {
  const Row::Track& track = row.tracks[0];
  if (track.columns[Column::mask] == nullptr) return {};
  const IdRun body = without_delimiter(track.ids, form);
  return {track.columns[Column::mask] + (body.data == track.ids.data ? 0 : 1), body.size};
}

}  // namespace lmprep
