// Tags as runs of rows, which is how they are stored and how they wait. Rows in the order of their input cost
// a few bytes for each gap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dataset/tags/row_tag.hpp"

namespace lmprep {

/// Consecutive rows with the same file and metadata.
struct TagRun {
  /// A number, whose name is known elsewhere.
  std::uint64_t file = 0;
  /// Of the first row.
  std::uint64_t line = 0;
  std::string_view metadata = kNoMetadata;
  std::uint64_t rows = 1;
  /// What each further row adds to the line: 1, or 0 for rows of one record.
  std::uint64_t step = 1;

  std::uint64_t last_line() const { return line + step * (rows - 1); }
  void skip(std::uint64_t count) {
    line += step * count;
    rows -= count;
  }
};

/// Makes runs as long as they can be. The result depends on the rows alone, and not on the runs that they
/// came in, so no division of a job's work shows in its files.
class RunJoiner {
 public:
  /// Calls `emit` with each run that can grow no more.
  template <class Emit>
  void add(TagRun run, Emit emit) {
    while (run.rows != 0) {
      if (!extend(run)) {
        flush(emit);
        metadata_ = run.metadata;
        open_ = {run.file, run.line};
      }
      run.skip(1);
      if (open_.rows > 1 && open_.step == run.step) {
        open_.rows += run.rows;
        return;
      }
    }
  }

  template <class Emit>
  void flush(Emit emit) {
    open_.metadata = metadata_;
    if (open_.rows != 0) emit(open_);
    open_.rows = 0;
  }

 private:
  /// By the first row of `next`, if that goes on with the open run.
  bool extend(const TagRun& next) {
    if (open_.rows == 0 || next.file != open_.file) return false;
    const std::uint64_t step = next.line - open_.last_line();
    if (step > 1 || (open_.rows > 1 && step != open_.step) || next.metadata != metadata_) return false;
    open_.step = step;
    ++open_.rows;
    return true;
  }

  TagRun open_ = {.rows = 0};
  std::string metadata_;
};

/// Spells each run by how it differs from the one before. Numbers are unsigned LEB128, and a block begins
/// with file 0 and line 0.
///
///   head      8 times the number of rows, plus flags. Lines are consecutive, or with flag 2 the same.
///   file      With flag 1, the number of another file. The line returns to 0.
///   line      The difference d from the last line so far, as 2d, or as -2d - 1 if it is negative.
///   metadata  With flag 4, the size and the bytes of a JSON object. Without it, the object is empty.
class RunEncoder {
 public:
  void append(const TagRun& run);
  std::string_view bytes() const { return bytes_; }
  void clear();

 private:
  std::string bytes_;
  std::uint64_t file_ = 0;
  std::uint64_t line_ = 0;
};

class RunDecoder {
 public:
  explicit RunDecoder(std::string_view bytes = {}) : bytes_(bytes) {}

  /// Nothing at the end, or where the bytes spell no run. The metadata points into them.
  std::optional<TagRun> next();

 private:
  bool take_number(std::uint64_t& number);

  std::string_view bytes_;
  std::uint64_t file_ = 0;
  std::uint64_t line_ = 0;
};

/// The tags of some consecutive rows, in memory.
class TagList {
 public:
  void add(const TagRun& run) {
    joiner_.add(run, [this](const TagRun& whole) { encoder_.append(whole); });
  }
  /// After the last add(). Returns what a RunDecoder reads.
  std::string_view close() {
    joiner_.flush([this](const TagRun& whole) { encoder_.append(whole); });
    return bytes();
  }
  /// After close().
  std::string_view bytes() const { return encoder_.bytes(); }
  void clear() {
    close();
    encoder_.clear();
  }

 private:
  RunJoiner joiner_;
  RunEncoder encoder_;
};

}  // namespace lmprep
