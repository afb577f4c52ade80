// A cached file is 64-bit words and then the arrays end to end. The words are a checksum, the number of
// arrays, and the bytes in each. The checksum begins with the key, so a file passes under no other name.
#include "dataset/mapped/tables.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <thread>

#include "base/hash.hpp"
#include "base/stop.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kCacheWordBytes = sizeof(std::uint64_t);

std::uint64_t checksum_of_tables(const std::vector<std::string_view>& arrays, std::uint64_t key) {
  std::uint64_t checksum = hash_block(bytes_of(std::array{key}), 0);
  for (const std::string_view array : arrays) checksum = hash_block(array, checksum);
  return checksum;
}

/// One key's file in a cache.
class CacheEntry {
 public:
  CacheEntry(std::string directory, std::string_view kind, std::uint64_t key)
      : directory_(std::move(directory)), name_(fmt::format("{}-{:016x}.index", kind, key)), key_(key) {}

  std::string path() const { return join_path(directory_, name_); }

  /// Nothing if the file is absent or damaged.
  std::optional<Tables> map() const {
    std::shared_ptr<const os::Mapping> mapping;
    try {
      mapping = std::make_shared<const os::Mapping>(os::File::open(path()));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::not_found) return std::nullopt;
      throw;
    }
    const auto arrays = parse_cached_tables(mapping->bytes(), key_);
    if (!arrays) return std::nullopt;
    Tables tables;
    for (const std::string_view array : *arrays) tables.add(array, mapping);
    return tables;
  }

  /// Waits until no other process builds this entry. Where the file system has no locks, each builds it.
  os::File lock(const std::stop_token& stop) const {
    const std::string hidden = join_path(directory_, kHiddenFolder);
    os::make_directories(hidden);
    os::File file = os::File::open_for_locking(join_path(hidden, name_ + ".lock"));
    while (file.try_lock() == os::Lock::busy) {
      throw_if_stopped(stop);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    os::refresh(directory_);
    return file;
  }

  void store(const Tables& tables, const std::stop_token& stop) const {
    std::vector<std::uint64_t> words = {checksum_of_tables(tables.arrays(), key_), tables.arrays().size()};
    for (const std::string_view array : tables.arrays()) words.push_back(array.size());

    Staging staging(directory_, /*sync=*/false, stop);
    OutputFile& file = staging.create(name_, Staging::Role::marker);
    file.append(bytes_of(words));
    for (const std::string_view array : tables.arrays()) {
      throw_if_stopped(stop);
      file.append(array);
    }
    file.close();
    staging.publish([] {});
  }

 private:
  std::string directory_;
  std::string name_;
  std::uint64_t key_;
};

}  // namespace

std::optional<std::vector<std::string_view>> parse_cached_tables(std::string_view file, std::uint64_t key) {
  const std::size_t words = file.size() / kCacheWordBytes;
  const auto word = [&](std::size_t i) { return load<std::uint64_t>(file.data() + i * kCacheWordBytes); };
  if (words < 2 || word(1) > words - 2) return std::nullopt;

  std::string_view rest = file.substr((2 + word(1)) * kCacheWordBytes);
  std::vector<std::string_view> arrays;
  for (std::size_t i = 0; i < word(1); ++i) {
    const std::uint64_t bytes = word(2 + i);
    if (bytes > rest.size() || bytes % sizeof(std::uint32_t) != 0) return std::nullopt;
    arrays.push_back(rest.substr(0, bytes));
    rest.remove_prefix(bytes);
  }
  if (!rest.empty() || checksum_of_tables(arrays, key) != word(0)) return std::nullopt;
  return arrays;
}

Tables TableCache::get(std::string_view kind, const std::function<std::uint64_t()>& key,
                       const std::function<Tables()>& build) const {
  if (directory.empty()) return build();
  const CacheEntry entry(directory, kind, key());
  if (auto found = entry.map()) return *found;  // without a lock, so that a read-only cache serves too
  std::optional<os::File> lock;
  try {
    lock = entry.lock(stop);
  } catch (const Error& error) {
    // A read-only cache still serves for the kinds of tables that it has.
    if (error.kind() != ErrorKind::io || !os::is_directory(directory)) throw;
    warn(
        {fmt::format("the cache lacks a file that each process must now build, and {}", error.message().text),
         directory});
    return build();
  }
  if (auto found = entry.map()) return *found;

  if (os::exists(entry.path())) warn({"this cached index is damaged, and is built again", entry.path()});
  const Tables built = build();
  entry.store(built, stop);
  return entry.map().value_or(built);
}

}  // namespace lmprep
