#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "dataset/mapped/mapped_shard.hpp"

namespace lmprep {

/// How many more mappings the shards of this process may keep.
std::atomic<std::int64_t>& spare_mappings();

/// A shard of a Dataset, which stays mapped if the process can afford that. Thread-safe, and without a lock.
///
/// Linux allows a process 65,530 mappings by default, and a shard takes up to four. So shards stay mapped
/// only while they take three quarters of the limit together. Any other is mapped anew when it is read,
/// unless it is among the last few that this thread has read.
class ShardSource {
 public:
  /// `found` is what find_documents() gave for a flat file.
  ShardSource(const DatasetInfo& info, Tables found);
  ShardSource(const ShardSource&) = delete;
  ShardSource& operator=(const ShardSource&) = delete;
  ~ShardSource();

  const DatasetInfo& info() const { return info_; }
  /// The shard is mapped while the pointer lives, which must not be longer than this source.
  std::shared_ptr<const MappedShard> map() const {
    if (!resident_) return map_for_now();
    return {std::shared_ptr<void>(), resident_.get()};  // which counts no references
  }
  /// Makes a view of `mapped` valid for as long as the view or this source lives.
  IntView lasting(IntView view, const std::shared_ptr<const MappedShard>& mapped) const {
    if (!resident_) view.owner = mapped;
    return view;
  }

 private:
  std::shared_ptr<const MappedShard> map_for_now() const;
  std::int64_t mappings() const;

  DatasetInfo info_;
  Tables found_;
  std::uint64_t serial_;  ///< Unlike an address, it is never used again.
  std::unique_ptr<const MappedShard> resident_;
};

/// For a cache's key: a hash that changes when a shard's files do, and is quick to take.
std::uint64_t stamp_of(const DatasetInfo& shard);

}  // namespace lmprep
