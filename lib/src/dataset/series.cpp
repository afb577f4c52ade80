#include "dataset/series.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/strings.hpp"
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

using ShardsByNumber = std::map<std::uint64_t, ShardName>;

void add_shards_of(const std::string& whole, const Family& family, const std::vector<std::string>& stems,
                   ShardsByNumber& shards) {
  for (const std::string& stem : stems) {
    const std::optional<ShardName> shard = family.parse_shard(stem);
    if (shard && shard->stem == whole) shards[shard->number] = *shard;
  }
}

/// The numbers [first, end) that a whole's shards must have.
struct ShardNumbers {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

// A manifest outlives its shard, and a dated copy that looks like a shard has none, so manifests count first.
ShardNumbers expected_numbers(const std::string& whole, const Family& family) {
  const std::string directory = directory_of(whole);
  const std::string stem = file_name_of(whole);
  if (!os::is_directory(directory)) return {};
  ShardsByNumber present;
  add_shards_of(stem, family, stems_in(directory, family.data_suffix), present);
  if (family.index != nullptr) add_shards_of(stem, family, stems_in(directory), present);
  if (present.empty()) return {};

  const ShardName lowest = present.begin()->second;
  if (lowest.count != 0) return {0, lowest.count};
  const std::string lowest_prefix = family.shard_stem(whole, lowest.number);
  if (const auto manifest = read_sound_manifest(lowest_prefix)) {
    if (manifest->shard) return {0, manifest->shard->count};
    ShardsByNumber recorded = {*present.begin()};
    add_shards_of(stem, family, stems_with_manifests(directory), recorded);
    return {0, recorded.rbegin()->first + 1};
  }
  // llm.c's scripts make shard 0 the validation set, so that its training shards begin at 1.
  const std::optional<DatasetInfo> info = info_unless_damaged(lowest_prefix);
  const bool is_cut_anywhere = info && info->family().cut() == Cut::anywhere;
  return {lowest.number == 1 && is_cut_anywhere ? 1U : 0U, present.rbegin()->first + 1};
}

/// Of whichever family has some.
std::vector<std::string> numbered_shards_of(const std::string& whole) {
  std::vector<std::string> found;
  for (const Family* family : families()) {
    std::vector<std::string> shards = shards_of(whole, *family);
    if (shards.empty() || shards == found) continue;
    if (!found.empty()) {
      throw Error(ErrorKind::usage,
                  fmt::format("datasets of two formats have this name; name the shards of one: {} or {}",
                              list_some(found, 1), list_some(shards, 1)),
                  whole);
    }
    found = std::move(shards);
  }
  return found;
}

/// What a trainer that is given the folder would read.
std::vector<std::string> shards_in_folder(const std::string& folder) {
  std::vector<std::string> prefixes;
  for (const Family* family : families()) {
    if (!family->takes_whole_folders()) continue;
    std::set<std::string> wholes;
    for (const std::string& stem : stems_in(folder, family->data_suffix)) {
      prefixes.push_back(join_path(folder, stem));
      const std::optional<ShardName> shard = family->parse_shard(stem);
      if (shard && wholes.insert(shard->stem).second) shards_of(join_path(folder, shard->stem), *family);
    }
  }
  return prefixes;
}

std::string split_shard(const std::string& prefix, std::size_t number) {
  return sibling_of(prefix, split_shard_stem(file_name_of(prefix), number));
}

/// Whether the run that wrote `prefix` kept more than `found` shards.
bool has_lost_split_shard(const std::string& prefix, std::size_t found) {
  const std::optional<Manifest> first = read_sound_manifest(prefix);
  if (!first || !first->is_shard()) return false;
  if (first->shard) return first->shard->number == 0 && first->shard->count > found;
  // The first release recorded no count, but the lost shard's manifest may be there, or the next one's.
  const auto was_kept = [&](std::size_t number) {
    const std::optional<Manifest> later = read_sound_manifest(split_shard(prefix, number));
    return later && later->command == kKeptShardCommand;
  };
  return was_kept(found) || was_kept(found + 1);
}

std::vector<std::string> split_shards(const std::string& prefix) {
  std::vector<std::string> prefixes = {prefix};
  std::string next = split_shard(prefix, 1);
  while (has_bin_or_index(next)) {
    prefixes.push_back(next);
    next = split_shard(prefix, prefixes.size());
  }
  check_no_shard_is_lost(prefix, prefixes.size());
  return prefixes;
}

}  // namespace

std::vector<std::string> shards_of(const std::string& whole, const Family& family) {
  if (family.shards == nullptr || family.shards->parse == nullptr) return {};
  const ShardNumbers numbers = expected_numbers(whole, family);
  std::vector<std::string> prefixes;
  for (std::uint64_t number = numbers.first; number < numbers.end; ++number) {
    prefixes.push_back(family.shard_stem(whole, number, numbers.end));
    if (!has_files(prefixes.back())) throw missing_shard_error(prefixes.back());
  }
  return prefixes;
}

std::vector<std::string> own_shards(const std::string& prefix) {
  if (has_bin_or_index(prefix)) return {prefix};
  // Before the folder is listed, since thousands of shards may be named one by one.
  if (has_files(prefix) && read_sound_manifest(prefix)) return {prefix};
  std::vector<std::string> shards = numbered_shards_of(prefix);
  if (shards.empty() && os::is_directory(prefix)) shards = shards_in_folder(prefix);
  if (shards.empty()) return {prefix};
  return shards;
}

bool is_dataset(const std::string& prefix) { return has_files(own_shards(prefix).front()); }

std::vector<std::string> with_later_shards(const std::string& prefix) {
  for (const Family* family : families()) {
    const std::optional<ShardName> shard = family->parse_shard(file_name_of(prefix));
    if (!shard || !os::exists(prefix + std::string(family->data_suffix))) continue;
    if (shard->number != 0) return {prefix};
    return shards_of(sibling_of(prefix, shard->stem), *family);
  }
  return has_bin_or_index(prefix) ? split_shards(prefix) : own_shards(prefix);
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
