#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "dataset/tags/tag_file.hpp"

namespace lmprep {

/// Some rows of a shard or of a job's part, on their way to another file.
struct TagRange {
  std::shared_ptr<const ShardTags> tags;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// The rows before this one are from the middle of a file, and their lines lack `lines_before`.
  std::uint64_t open_rows = 0;
  std::uint64_t lines_before = 0;
};

/// Walks several ranges as one.
class TagRangeCursor {
 public:
  explicit TagRangeCursor(std::span<const TagRange> ranges) : ranges_(ranges) {}

  /// At most so many of the next rows, or nothing at the end. Valid until the next call.
  std::optional<TagRun> next(std::uint64_t most_rows = UINT64_MAX);
  std::string file_name(std::uint64_t file) const;

 private:
  std::span<const TagRange> ranges_;
  std::size_t range_ = 0;
  std::uint64_t done_ = 0;
  std::optional<ShardTags::Cursor> cursor_;
};

/// One number for a file among those of several shards, and the way back.
inline std::uint64_t file_among_shards(std::uint64_t shard, std::uint64_t file) { return shard << 32 | file; }
inline std::pair<std::size_t, std::uint64_t> shard_and_file(std::uint64_t both) {
  return {both >> 32, both & UINT32_MAX};
}

}  // namespace lmprep
