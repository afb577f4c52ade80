#include "dataset/mapped/shard_source.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

std::atomic<std::uint64_t> last_serial = 0;

std::uint64_t kernels_limit_on_mappings() {
  constexpr std::uint64_t kUsualLimit = 65530;
  try {
    std::string text(32, '\0');
    text.resize(os::File::open("/proc/sys/vm/max_map_count").read_some(text, {}));
    return parse_decimal<std::uint64_t>(text.substr(0, text.find('\n'))).value_or(kUsualLimit);
  } catch (const Error&) {  // there is no /proc
    return kUsualLimit;
  }
}

}  // namespace

std::atomic<std::int64_t>& spare_mappings() {
  static std::atomic<std::int64_t> spare = static_cast<std::int64_t>(kernels_limit_on_mappings() / 4 * 3);
  return spare;
}

ShardSource::ShardSource(const DatasetInfo& info, Tables found)
    : info_(info), found_(std::move(found)), serial_(++last_serial) {
  if (mappings() > spare_mappings()) return;
  resident_ = std::make_unique<const MappedShard>(DatasetFiles::reopen(info), found_);
  spare_mappings() -= mappings();
}

ShardSource::~ShardSource() {
  if (resident_) spare_mappings() += mappings();
}

std::int64_t ShardSource::mappings() const {
  const bool maps_tags = info_.tags() != nullptr && info_.tags()->digest.bytes >= kSmallestMappedTags;
  return (info_.format().index != nullptr ? 2 : 1) + std::ssize(info_.columns) + (maps_tags ? 1 : 0);
}

std::shared_ptr<const MappedShard> ShardSource::map_for_now() const {
  struct Recent {
    std::uint64_t serial = 0;
    std::shared_ptr<const MappedShard> shard;
  };
  thread_local std::array<Recent, 4> recent;
  thread_local std::size_t replaced = 0;
  for (const Recent& entry : recent) {
    if (entry.serial == serial_) return entry.shard;
  }
  Recent& oldest = recent[replaced++ % recent.size()];
  oldest = {serial_, std::make_shared<const MappedShard>(DatasetFiles::reopen(info_), found_)};
  return oldest.shard;
}

// Another tool may rewrite the files and leave the manifest, so its digests alone will not do. Nor will the
// files' times, which archives and images set alike. A path or an inode would differ from node to node.
std::uint64_t stamp_of(const DatasetInfo& shard) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& suffix : shard.format().suffixes(shard.columns)) {
    const std::optional<os::Status> status = os::status(shard.prefix + suffix);
    if (status)
      numbers.insert(numbers.end(), {status->size, static_cast<std::uint64_t>(status->modified_ns)});
    if (shard.record() != nullptr) numbers.push_back(shard.record()->listed_digest(suffix).hash);
  }
  const os::File data = os::File::open(shard.data_path());
  std::string head(std::min<std::uint64_t>(data.status().size, 4 * kKiB), '\0');
  data.read_at(0, head);
  check_not_replaced(shard.marker.value().path, shard.marker.value().identity);
  return hash_block(head, hash_block(bytes_of(numbers), hash_block(file_name_of(shard.prefix), 0)));
}

}  // namespace lmprep
