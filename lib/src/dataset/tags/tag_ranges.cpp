#include "dataset/tags/tag_ranges.hpp"

#include <algorithm>

namespace lmprep {

std::optional<TagRun> TagRangeCursor::next(std::uint64_t most_rows) {
  for (; range_ < ranges_.size() && ranges_[range_].begin + done_ == ranges_[range_].end; ++range_) {
    done_ = 0;
    cursor_.reset();
  }
  if (range_ == ranges_.size()) return std::nullopt;
  const TagRange& range = ranges_[range_];
  if (!cursor_) cursor_.emplace(*range.tags);
  const std::uint64_t row = range.begin + done_;
  TagRun run = cursor_->at(row);
  run.file = file_among_shards(range_, run.file);
  run.rows = std::min({run.rows, most_rows, range.end - row});
  if (row < range.open_rows) {
    run.rows = std::min(run.rows, range.open_rows - row);
    run.line += range.lines_before;
  }
  done_ += run.rows;
  return run;
}

std::string TagRangeCursor::file_name(std::uint64_t file) const {
  const auto [range, own] = shard_and_file(file);
  return std::string(ranges_[range].tags->file_name(own));
}

}  // namespace lmprep
