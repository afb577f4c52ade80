#include "stages/partitions.hpp"

#include <array>
#include <vector>

#include "base/hash.hpp"

namespace lmprep {
namespace {

/// The file begins with one for each partition.
struct PartitionEntry {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t hash = 0;
};

}  // namespace

void write_partitions(OutputFile& file, std::span<const std::string_view> partitions) {
  std::vector<PartitionEntry> entries;
  std::uint64_t offset = partitions.size() * sizeof(PartitionEntry);
  for (const std::string_view partition : partitions) {
    entries.push_back({offset, partition.size(), hash_block(partition, entries.size())});
    file.write_at(offset, partition);
    offset += partition.size();
  }
  file.write_at(0, bytes_of(entries));
  file.close();
}

void write_partitions(OutputFile& file, std::span<const std::string> partitions) {
  write_partitions(file, std::vector<std::string_view>(partitions.begin(), partitions.end()));
}

std::optional<std::string> read_partition(const std::string& path, std::size_t number) {
  if (!os::exists(path)) return std::nullopt;
  const FileRange file(os::File::open(path));
  if (number >= file.size() / sizeof(PartitionEntry)) return std::nullopt;
  std::array<PartitionEntry, 1> stored;
  file.read_at(number * sizeof(PartitionEntry), writable_bytes_of(stored));
  const PartitionEntry& entry = stored[0];
  if (entry.offset > file.size() || entry.bytes > file.size() - entry.offset) return std::nullopt;
  std::string partition(entry.bytes, '\0');
  file.read_at(entry.offset, partition);
  if (hash_block(partition, number) != entry.hash) return std::nullopt;
  return partition;
}

std::size_t partition_of(std::string_view key, std::size_t partitions) {
  return hash_block(key, 0) % partitions;
}

}  // namespace lmprep
