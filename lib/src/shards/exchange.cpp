#include "shards/exchange.hpp"

#include <array>
#include <vector>

#include "base/hash.hpp"

namespace lmprep {
namespace {

/// The file begins with one for each parcel.
struct ParcelEntry {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t hash = 0;
};

}  // namespace

void write_parcels(OutputFile& file, std::span<const std::string_view> parcels) {
  std::vector<ParcelEntry> entries;
  std::uint64_t offset = parcels.size() * sizeof(ParcelEntry);
  for (const std::string_view parcel : parcels) {
    entries.push_back({offset, parcel.size(), hash_block(parcel, entries.size())});
    file.write_at(offset, parcel);
    offset += parcel.size();
  }
  file.write_at(0, bytes_of(entries));
  file.close();
}

void write_parcels(OutputFile& file, std::span<const std::string> parcels) {
  write_parcels(file, std::vector<std::string_view>(parcels.begin(), parcels.end()));
}

std::optional<std::string> read_parcel(const std::string& path, std::size_t number) {
  if (!os::exists(path)) return std::nullopt;
  const FileRange file(os::File::open(path));
  if (number >= file.size() / sizeof(ParcelEntry)) return std::nullopt;
  std::array<ParcelEntry, 1> stored;
  file.read_at(number * sizeof(ParcelEntry), writable_bytes_of(stored));
  const ParcelEntry& entry = stored[0];
  if (entry.offset > file.size() || entry.bytes > file.size() - entry.offset) return std::nullopt;
  std::string parcel(entry.bytes, '\0');
  file.read_at(entry.offset, parcel);
  if (hash_block(parcel, number) != entry.hash) return std::nullopt;
  return parcel;
}

std::size_t parcel_of(std::string_view key, std::size_t parcels) { return hash_block(key, 0) % parcels; }

}  // namespace lmprep
