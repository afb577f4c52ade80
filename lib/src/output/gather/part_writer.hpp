#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "dataset/writer.hpp"
#include "output/gather/windows.hpp"
#include "output/output_set.hpp"
#include "output/tags/tag_spool.hpp"

namespace lmprep {

class PartWriter;

/// Writes one window's rows, in order, in large pieces. One for each worker.
class WindowWriter {
 public:
  /// The row needs its tags.
  void add(const Row& row);

 private:
  friend class PartWriter;

  struct Waiting {
    Buffer<char> ids;
    ByColumn<Buffer<char>> columns;
    Buffer<std::uint32_t> sizes;
    TagList tags;
  };

  void write_tokens(std::size_t track);
  void write_indexes();

  const PartWriter* part_ = nullptr;
  /// Within the part: the place after the last row, and how far the ids, and the indexes with the tags, are
  /// written.
  RowAmount added_;
  RowAmount written_;
  RowAmount indexed_;
  std::array<Waiting, kMostTracks> waiting_;
  Buffer<std::uint64_t> document_ends_;
  Buffer<std::uint32_t> wide_;
  Buffer<std::uint64_t> offsets_;
};

/// The files of a part, for each track: staged, but not to be published as they are.
class PartWriter {
 public:
  /// Adds the rows of a window, which must be those that the plan counted.
  using Fill = std::function<void(std::size_t window, std::uint64_t rows, WindowWriter& writer)>;

  /// `specs` has one for each track.
  PartWriter(Job& job, const RowSet& set, WindowStarts windows, const std::vector<OutputSpec>& specs,
             OutputSet& outputs);

  /// Fills the windows in parallel, and closes the files. The result has one for each track.
  std::vector<EncodedPart> write(const Fill& fill);

 private:
  friend class WindowWriter;

  struct Files {
    StagedPart dataset;
    IndexWriter index;
    TagSpool& tags;
  };

  Job& job_;
  const RowSet& set_;
  const RowForm& form_;
  WindowStarts windows_;
  std::deque<TagSpool> spools_;
  std::vector<Files> files_;
};

}  // namespace lmprep
