// The number of a row within a shard that has no list of its rows.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "dataset/reader.hpp"

namespace lmprep {

/// Counts a shard's rows from its start, once, and only as far as it is asked. Rows count as they do when the
/// shard is opened alone, so the rest of a document from the shard before is one. Thread-safe.
class RowNumbers {
 public:
  /// Of the row that holds this token, in a file that `delimiter` divides.
  std::uint64_t at_token(const DatasetReader& reader, std::uint32_t delimiter, std::uint64_t token);
  /// Of a group's first row.
  std::uint64_t at_group(const IdTable& table, std::size_t group);

 private:
  std::uint64_t sum_before(std::size_t block, const std::function<std::uint64_t(std::size_t)>& count_in);

  std::mutex mutex_;
  std::vector<std::uint64_t> sums_ = {0};
};

}  // namespace lmprep
