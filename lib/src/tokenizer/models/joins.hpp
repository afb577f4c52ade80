#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/stop.hpp"
#include "text/unicode.hpp"

namespace lmprep {

/// Which characters stand side by side in some token. Between two others no token can form, so BPE gives
/// the same ids for the two sides as for the whole. The pairs are kept as bits of their hashes: a collision
/// only forgoes a cut. A byte-level token may begin or end within a character; of such a part, the byte
/// next to the cut is kept. Thread-safe once it is filled.
class Joins {
 public:
  /// Four bytes after the token may be read.
  void add(std::string_view token);

  /// Appends the places between characters that no token spans, and that `allows(left, right)`.
  template <class Allows>
  void find_cuts(std::string_view piece, Buffer<std::uint32_t>& cuts, const std::stop_token& stop,
                 Allows allows) const {
    cuts.reserve(cuts.size() + piece.size());
    std::uint32_t* end = cuts.end();
    std::size_t left_size = size_of_char(piece[0]);
    std::uint32_t left = packed_char(piece.data(), left_size);
    for (std::size_t at = left_size; at < piece.size(); at += left_size) {
      if (at % kMiB < 4) throw_if_stopped(stop);
      const std::size_t size = size_of_char(piece[at]);
      const std::uint32_t right = packed_char(&piece[at], size);
      const bool is_cut =
          !may_join(left, piece[at - 1], right, piece[at]) &&
          allows(std::string_view(&piece[at - left_size], left_size), std::string_view(&piece[at], size));
      *end = static_cast<std::uint32_t>(at);
      end += is_cut ? 1 : 0;
      left = right;
      left_size = size;
    }
    cuts.resize(static_cast<std::size_t>(end - cuts.data()));
  }

  /// The bytes that stand before a space mark in some token.
  const std::bitset<256>& before_mark() const { return before_mark_; }

 private:
  template <unsigned kBits>
  class PairSet {
   public:
    void add(std::uint32_t left, std::uint32_t right) {
      const std::size_t bit = bit_of(left, right);
      words_[bit / 64] |= std::uint64_t{1} << bit % 64;
    }
    /// 0 or 1, so that answers combine without a branch.
    std::uint64_t count(std::uint32_t left, std::uint32_t right) const {
      const std::size_t bit = bit_of(left, right);
      return words_[bit / 64] >> bit % 64 & 1;
    }

   private:
    static std::size_t bit_of(std::uint32_t left, std::uint32_t right) {
      return (left * 0x9E3779B97F4A7C15 + right * 0xC2B2AE3D27D4EB4F) >> (64 - kBits);
    }

    std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>((1U << kBits) / 64);
  };

  /// Equal to no whole character.
  static std::uint32_t part(char byte) { return byte & 0xFFU; }

  bool may_join(std::uint32_t left, char left_end, std::uint32_t right, char right_start) const {
    std::uint64_t found = wholes_.count(left, right);
    if (has_parts_) {
      found |= parts_.count(part(left_end), right) | parts_.count(left, part(right_start)) |
               parts_.count(part(left_end), part(right_start));
    }
    return found != 0;
  }

  PairSet<21> wholes_;
  PairSet<17> parts_;
  bool has_parts_ = false;
  std::bitset<256> before_mark_;
};

}  // namespace lmprep
