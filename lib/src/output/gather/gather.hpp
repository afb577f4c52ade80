// A new dataset from old ones: the rows of a set, in an order, with all of their tracks and columns.
#pragma once

#include <optional>
#include <vector>

#include "output/gather/buckets.hpp"

namespace lmprep {

/// Fills windows straight from the set. That reads a unit once for each ascending run of its rows.
class StreamedRows {
 public:
  /// The channel has a PickList for each window of one part. The set and the source must outlive this.
  StreamedRows(Job& job, const RowSet& set, const BlockSource& lists, std::size_t channel);

  /// The window is counted within the part.
  void fill(std::size_t window, std::uint64_t rows, WindowWriter& writer);

 private:
  std::vector<Block> lists_;
  PerWorker<PickReader> readers_;
};

/// Fills windows from buckets of its own: in memory if they fit, and else in a temporary file.
class BucketedRows {
 public:
  /// Scatters the rows. The set must outlive this.
  BucketedRows(Job& job, Scattering scattering, Staging& staging);

  /// The window is counted through all parts.
  void fill(std::size_t window, std::uint64_t rows, WindowWriter& writer);

 private:
  struct Scratch {
    Buffer<char> bucket;
    Buffer<std::uint64_t> offsets;
  };

  const RowForm& form_;
  std::vector<std::uint64_t> starts_;
  Buffer<char> memory_;
  std::optional<os::File> file_;
  PerWorker<Scratch> scratch_;
};

}  // namespace lmprep
