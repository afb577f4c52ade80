// A file described as pieces of others, so that any range of it can be written by itself.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/formats/shard_content.hpp"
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

/// For a file that is computed from others. It is written in one piece, and its size shows only then.
struct Generator {
  std::function<void(OutputFile& file, const Crew& crew)> write;
  std::vector<std::string> sources;
  /// About as many bytes could be copied in the same time.
  std::uint64_t effort = 0;
};

/// For each of so many generators that run at once.
Crew crew_for(class Job& job, std::size_t generators);

struct FilePlan {
  std::string suffix;
  Staging::Role role = Staging::Role::content;
  /// If set, the file needs no writing, and has no segments.
  std::optional<ExistingFile> existing = {};
  /// In order, and without gaps.
  std::vector<Segment> segments = {};
  /// In place of segments.
  std::optional<Generator> generator = {};

  /// For a file that is yet to be generated, the effort.
  std::uint64_t bytes() const;
  void append_literal(std::string literal);
  void append_copy(const std::string& path, std::uint64_t from, std::uint64_t size, std::uint64_t added = 0);
  std::span<const Segment> segments_within(std::uint64_t begin, std::uint64_t end) const;

  /// Makes the bytes [begin, end) in pieces, in parallel. Each but the last is a whole number of MiB.
  void for_each_piece(std::uint64_t begin, std::uint64_t end, const ParallelFor& parallel_for,
                      const std::function<void(std::uint64_t offset, std::string_view bytes)>& visit) const;
};

}  // namespace lmprep
