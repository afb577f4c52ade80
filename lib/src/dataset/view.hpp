// The one way from a name to an opened dataset. resolve/resolve.hpp says what names mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataset/files.hpp"
#include "dataset/resolve/paths.hpp"

namespace lmprep {

/// A dataset with all its shards, whose headers and manifests have been read and found compatible. Every side
/// has the same number of shards, and at least one.
///
/// It keeps no file open, since there may be thousands. Jobs read it through a RowSet, and loaders through
/// a Dataset. Both fail if another run has replaced a shard since.
struct DatasetView {
  struct Side {
    /// What follows the split in its name, such as `.de-en.de`. Empty unless the pair was named.
    std::string tail;
    std::vector<DatasetInfo> shards = {};
  };

  /// Of the whole.
  std::string prefix;
  /// As it was given.
  std::string name = {};
  /// One, or a pair's source and target and then its alignments.
  std::vector<Side> sides = {};
  /// Differences between its shards that may do no harm.
  std::vector<Message> warnings = {};

  const DatasetInfo& first_shard() const { return sides.front().shards.front(); }
  /// For those who cannot use a pair, for which it throws.
  const std::vector<DatasetInfo>& shards() const;
  /// The shard with this number, in each side.
  std::vector<DatasetInfo> sides_of_shard(std::size_t number) const;
  std::size_t shard_count() const { return sides.front().shards.size(); }
};

struct ViewOptions {
  Combine combine = Combine::as_trained;
  bool with_alignments = false;
  /// A table's columns are in its footer, which only those who decode it need to read.
  bool looks_into_tables = true;
};

/// Throws unless `name` stands for one dataset, none of whose shards is missing, damaged or foreign to it.
DatasetView open_dataset(const std::string& name, const ViewOptions& options = {});
/// For one of find_datasets().
DatasetView open_dataset(const DatasetPaths& paths, const ViewOptions& options = {});
/// As resolve_datasets() counts them. Whether they suit each other depends on their use, and is not checked.
std::vector<DatasetView> open_datasets(const std::vector<std::string>& names,
                                       const ViewOptions& options = {});

}  // namespace lmprep
