// Decodes a raw Snappy block, which is how most Parquet files hold their pages. It is all in this header
// because the Arrow module does not link the library.
//
// A block is its size and a series of elements: literals, and copies of earlier output. In text they are a
// few bytes long and alternate at random, so a branch on the kind would often be mispredicted. The main loop
// therefore treats both as a move of a fixed size, from a source that it picks by arithmetic. Whatever is
// unusual, damaged or near an end takes the careful path, one element at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "base/bytes.hpp"
#include "base/choose.hpp"

namespace lmprep {

class SnappyDecoder {
 public:
  explicit SnappyDecoder(std::span<const std::uint8_t> block)
      : in_(block.data()), in_end_(block.data() + block.size()) {}

  /// Call this first. Null if the block is damaged.
  std::optional<std::size_t> read_size() {
    constexpr std::size_t kLargestRatio = 22;  // a copy of 64 bytes takes three
    std::size_t size = 0;
    for (unsigned shift = 0; shift < 32 && in_ != in_end_; shift += 7) {
      const std::uint8_t byte = *in_++;
      size |= std::size_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return size <= kLargestRatio * unread() ? std::optional(size) : std::nullopt;
    }
    return std::nullopt;
  }

  /// Returns whether the block fills `out` exactly.
  bool decode(std::span<std::uint8_t> out) {
    out_begin_ = out_ = out.data();
    out_end_ = out.data() + out.size();
    while (in_ != in_end_) {
      decode_usual_elements();
      if (!decode_any_element()) return false;
    }
    return out_ == out_end_;
  }

 private:
  enum Kind : std::uint8_t { literal, near_copy, copy, far_copy };
  static constexpr std::size_t kLongestCopy = 64;
  static constexpr std::size_t kLongestShortLiteral = 60;
  static constexpr std::size_t kMoveBytes = 16;

  /// What an element's first byte says.
  struct Tag {
    std::uint8_t size;
    /// The bytes that follow with a copy's distance, or with a long literal's size.
    std::uint8_t extra_bytes;
    std::uint16_t distance_base;
    /// The main loop's distance is the next two bytes under this mask, plus the base.
    std::uint16_t distance_mask;
    /// The main loop leaves an element of a smaller distance alone.
    std::uint16_t least_distance;
  };

  static constexpr Tag tag_of(unsigned byte) {
    const auto size = static_cast<std::uint8_t>(byte / 4 + 1);
    const auto near_size = static_cast<std::uint8_t>(byte / 4 % 8 + 4);
    if (byte % 4 == near_copy)
      return {near_size, 1, static_cast<std::uint16_t>(byte / 32 << 8), 0xFF, near_size};
    if (byte % 4 == copy) return {size, 2, 0, 0xFFFF, size};
    if (byte % 4 == far_copy) return {size, 4, 0, 0, 1};
    if (size <= kLongestShortLiteral) return {size, 0, 0, 0, 0};
    return {0, static_cast<std::uint8_t>(size - kLongestShortLiteral), 0, 0, 1};
  }

  static const Tag& listed_tag(std::size_t byte) {
    static constexpr auto kTags = [] {
      std::array<Tag, 256> tags{};
      for (unsigned each = 0; each < tags.size(); ++each) tags[each] = tag_of(each);
      return tags;
    }();
    return kTags[byte];
  }

  std::size_t unread() const { return static_cast<std::size_t>(in_end_ - in_); }
  std::size_t room() const { return static_cast<std::size_t>(out_end_ - out_); }

  /// Leaves at least one byte unread.
  void decode_usual_elements() {
    if (std::min(unread(), room()) <= 2 * kLongestCopy) return;
    const std::uint8_t* const in_limit = in_end_ - 2 * kLongestCopy;
    const std::uint8_t* const out_limit = out_end_ - kLongestCopy;
    const std::uint8_t* const out_begin = out_begin_;
    const std::uint8_t* in = in_;
    std::uint8_t* out = out_;
    for (std::size_t byte = *in; in < in_limit && out < out_limit;) {
      const Tag tag = listed_tag(byte);
      const std::size_t distance = (load<std::uint16_t>(in + 1) & tag.distance_mask) + tag.distance_base;
      if (distance < tag.least_distance || distance > static_cast<std::size_t>(out - out_begin)) break;
      const std::size_t kind = byte % 4;
      const auto* const from = choose<const std::uint8_t*>(kind == literal, in + 1, out - distance);
      std::memmove(out, from, kMoveBytes);  // of a size that the compiler moves without a call
      std::memmove(out + kMoveBytes, from + kMoveBytes, kMoveBytes);
      if (tag.size > 2 * kMoveBytes) [[unlikely]] {
        for (std::size_t moved = 2 * kMoveBytes; moved < kLongestCopy; moved += kMoveBytes)
          std::memmove(out + moved, from + moved, kMoveBytes);
      }
      out += tag.size;
      // The next tag is fetched for both kinds, since the speed is that of this chain of loads.
      const std::uint8_t* const after_literal = in + 2 + byte / 4;
      const std::uint8_t* const after_copy = in + 1 + kind;
      byte = choose<std::size_t>(kind == literal, *after_literal, *after_copy);
      in = choose(kind == literal, after_literal, after_copy);
    }
    in_ = in;
    out_ = out;
  }

  bool decode_any_element() {
    const bool is_literal = *in_ % 4 == literal;
    const Tag tag = listed_tag(*in_++);
    if (tag.extra_bytes > unread()) return false;
    std::size_t extra = 0;
    for (unsigned i = 0; i < tag.extra_bytes; ++i) extra |= std::size_t{*in_++} << 8 * i;
    if (is_literal) {
      const std::size_t size = tag.extra_bytes == 0 ? tag.size : extra + 1;
      if (size > std::min(unread(), room())) return false;
      out_ = std::copy_n(in_, size, out_);
      in_ += size;
      return true;
    }
    const std::size_t distance = tag.distance_base + extra;
    if (distance == 0 || distance > static_cast<std::size_t>(out_ - out_begin_) || tag.size > room())
      return false;
    // A copy may overlap its source, which then repeats.
    const std::uint8_t* const from = out_ - distance;
    std::uint8_t* const out = out_;
    for (std::size_t i = 0; i < tag.size; ++i) out[i] = from[i];
    out_ += tag.size;
    return true;
  }

  const std::uint8_t* in_;
  const std::uint8_t* in_end_;
  std::uint8_t* out_begin_ = nullptr;
  std::uint8_t* out_ = nullptr;
  std::uint8_t* out_end_ = nullptr;
};

}  // namespace lmprep
