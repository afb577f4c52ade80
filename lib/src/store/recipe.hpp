// A file described as pieces of others, so that any range of it can be written by itself.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/staging.hpp"

namespace lmprep {

/// Bytes of a file that is to be written: `literal`, or else a copy of a range of `path`.
struct Segment {
  std::uint64_t at = 0;
  std::uint64_t bytes = 0;
  std::string literal = {};
  std::string path = {};
  std::uint64_t from = 0;
  /// Unless 0, the range is an array of 64-bit numbers, and this is added to each.
  std::uint64_t added = 0;

  std::uint64_t end() const { return at + bytes; }
};

struct ExistingFile {
  std::string path;
  Digest digest;
};

struct FileRecipe {
  std::string suffix;
  Staging::Role role = Staging::Role::content;
  /// If set, the file needs no writing, and has no segments.
  std::optional<ExistingFile> existing = {};
  /// In order, and without gaps.
  std::vector<Segment> segments = {};

  std::uint64_t bytes() const;
  void append_literal(std::string bytes);
  void append_copy(const std::string& path, std::uint64_t from, std::uint64_t bytes, std::uint64_t added = 0);
  std::span<const Segment> segments_within(std::uint64_t begin, std::uint64_t end) const;

  /// Makes the bytes [begin, end) in pieces, in parallel. Each but the last is a whole number of MiB.
  void for_each_piece(std::uint64_t begin, std::uint64_t end, const ParallelFor& parallel_for,
                      const std::function<void(std::uint64_t offset, std::string_view bytes)>& visit) const;
};

}  // namespace lmprep
