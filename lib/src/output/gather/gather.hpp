// A new dataset from old ones: the rows of a set, in an order, with all of their tracks and columns.
#pragma once

#include <optional>
#include <span>

#include "output/gather/part_writer.hpp"
#include "rows/row_reader.hpp"

namespace lmprep {

/// Fills windows straight from the set. That reads a unit once for each ascending run of its rows.
class StreamedRows {
 public:
  /// `order` holds the picks from the position `first` on. All must outlive this.
  StreamedRows(Job& job, const RowSet& set, std::span<const std::uint64_t> unit_starts,
               const Windows& windows, std::span<const std::uint64_t> order, const RowPieces& pieces,
               std::uint64_t first);

  void fill(std::size_t window, WindowWriter& writer);

 private:
  std::span<const std::uint64_t> unit_starts_;
  const Windows& windows_;
  std::span<const std::uint64_t> order_;
  const RowPieces& pieces_;
  std::uint64_t first_;
  PerWorker<RowReader> readers_;
  PerWorker<RowPicker> pickers_;
};

/// Fills windows from buckets of its own: in memory if they fit, and else in a temporary file.
class BucketedRows {
 public:
  /// Scatters the rows. The set and the windows must outlive this.
  BucketedRows(Job& job, const RowSet& set, const RowOrder& order, const Windows& windows, Staging& staging);

  void fill(std::size_t window, WindowWriter& writer);

 private:
  struct Scratch {
    Buffer<char> bucket;
    Buffer<std::uint64_t> offsets;
  };

  const RowForm& form_;
  const Windows& windows_;
  std::vector<std::uint64_t> starts_;
  Buffer<char> memory_;
  std::optional<os::File> file_;
  PerWorker<Scratch> scratch_;
};

}  // namespace lmprep
