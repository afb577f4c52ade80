// Ids as they wait for the dictionary. Words that come early get small ids, and most tokens are such
// words, so this keeps the low halves of all ids and the high halves of only those that have one.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/kernel.hpp"

namespace lmprep {

/// All that is needed to read a packed array.
struct PackedShape {
  std::uint32_t ids = 0;
  std::uint32_t wide_ids = 0;

  /// With many wide ids, packing would not save anything.
  bool is_verbatim() const { return wide_ids > ids / 3; }
  /// A multiple of 4.
  std::size_t bytes() const;
};

/// One per worker.
class IdPacker {
 public:
  explicit IdPacker(Kernel kernel);

  PackedShape measure(const Buffer<std::uint32_t>& ids);
  /// Writes the ids that were last measured to `out`, which is 4-byte aligned.
  void pack(const Buffer<std::uint32_t>& ids, char* out) const;

 private:
  std::uint32_t* (*find_wide_)(const std::uint32_t* ids, std::size_t count, std::uint32_t* positions);
  void (*copy_lows_)(const std::uint32_t* ids, std::size_t count, std::uint16_t* lows);
  PackedShape shape_;
  Buffer<std::uint32_t> wide_positions_;
};

/// A view of what IdPacker wrote. It is either `verbatim` or the rest.
struct PackedIds {
  PackedIds(const char* packed, PackedShape shape);

  std::uint32_t wide_id(std::size_t i) const {
    return lows[wide_positions[i]] | std::uint32_t{highs[i]} << 16;
  }
  void append_to(Buffer<std::uint32_t>& out) const;

  std::span<const std::uint32_t> verbatim;
  std::span<const std::uint32_t> wide_positions;
  std::span<const std::uint16_t> highs;
  std::span<const std::uint16_t> lows;
};

}  // namespace lmprep
