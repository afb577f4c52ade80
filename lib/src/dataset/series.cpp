#include "dataset/series.hpp"

#include <set>

#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"

namespace lmprep {
namespace {

Error missing_shard_error(const std::string& prefix) {
  return {ErrorKind::not_found,
          "this shard is missing; restore it, or name the shards that are meant one by one", prefix};
}

void add_shard_numbers(const std::vector<std::string>& stems, const std::string& whole,
                       std::set<std::size_t>& numbers) {
  for (const std::string& stem : stems) {
    const std::optional<ShardName> shard = parse_suffixed_shard(stem);
    if (shard && shard->stem == whole) numbers.insert(shard->number);
  }
}

/// The numbers [first, end) that a whole's shards must have.
struct ShardNumbers {
  std::size_t first = 0;
  std::size_t end = 0;
};

// A manifest outlives its shard, and a dated copy that looks like a shard has none, so manifests count first.
ShardNumbers expected_numbers(const std::string& whole) {
  const std::string directory = directory_of(whole);
  const std::string stem = file_name_of(whole);
  if (!os::is_directory(directory)) return {};
  std::set<std::size_t> present;
  for (const std::string& suffix : file_suffixes())
    add_shard_numbers(stems_in(directory, suffix), stem, present);
  if (present.empty()) return {};

  const std::string lowest = suffixed_shard_stem(whole, *present.begin());
  if (const auto manifest = read_sound_manifest(lowest)) {
    if (manifest->shard) return {0, manifest->shard->count};
    std::set<std::size_t> recorded = {*present.begin()};
    add_shard_numbers(stems_with_manifests(directory), stem, recorded);
    return {0, *recorded.rbegin() + 1};
  }
  // llm.c's scripts make shard 0 the validation set, so that its training shards begin at 1.
  const bool begins_at_one = *present.begin() == 1 && !os::exists(lowest + ".idx");
  return {begins_at_one ? 1U : 0U, *present.rbegin() + 1};
}

std::vector<std::string> suffixed_shards(const std::string& whole) {
  const ShardNumbers numbers = expected_numbers(whole);
  std::vector<std::string> prefixes;
  for (std::size_t number = numbers.first; number < numbers.end; ++number) {
    prefixes.push_back(suffixed_shard_stem(whole, number));
    if (!has_files(prefixes.back())) throw missing_shard_error(prefixes.back());
  }
  return prefixes;
}

std::string split_shard(const std::string& prefix, std::size_t number) {
  return sibling_of(prefix, split_shard_stem(file_name_of(prefix), number));
}

/// Whether the run that wrote `prefix` kept more than `found` shards.
bool has_lost_split_shard(const std::string& prefix, std::size_t found) {
  const std::optional<Manifest> first = read_sound_manifest(prefix);
  if (!first || first->command != kKeptShardCommand) return false;
  if (first->shard) return first->shard->number == 0 && first->shard->count > found;
  // The first release recorded no count, but the lost shard's manifest may be there, or the next one's.
  for (const std::size_t number : {found, found + 1}) {
    const std::optional<Manifest> later = read_sound_manifest(split_shard(prefix, number));
    if (later && later->command == kKeptShardCommand) return true;
  }
  return false;
}

std::vector<std::string> split_shards(const std::string& prefix) {
  std::vector<std::string> prefixes = {prefix};
  std::string next = split_shard(prefix, 1);
  while (has_files(next)) {
    prefixes.push_back(next);
    next = split_shard(prefix, prefixes.size());
  }
  check_no_shard_is_lost(prefix, prefixes.size());
  return prefixes;
}

}  // namespace

std::vector<std::string> own_shards(const std::string& prefix) {
  if (has_files(prefix)) return {prefix};
  std::vector<std::string> shards = suffixed_shards(prefix);
  if (shards.empty()) return {prefix};
  return shards;
}

std::vector<std::string> with_later_shards(const std::string& prefix) {
  if (!has_files(prefix)) return own_shards(prefix);
  const std::optional<ShardName> shard = parse_suffixed_shard(file_name_of(prefix));
  if (!shard) return split_shards(prefix);
  if (shard->number != 0) return {prefix};
  return suffixed_shards(sibling_of(prefix, shard->stem));
}

void check_no_shard_is_lost(const std::string& prefix, std::size_t found) {
  if (has_lost_split_shard(prefix, found)) throw missing_shard_error(split_shard(prefix, found));
}

std::vector<std::string> stems_with_manifests(const std::string& directory) {
  const std::string hidden = join_path(directory, kHiddenFolder);
  if (!os::exists(hidden)) return {};
  return stems_in(hidden, ".json");
}

}  // namespace lmprep
