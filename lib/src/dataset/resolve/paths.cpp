#include "dataset/resolve/paths.hpp"

#include <algorithm>
#include <utility>

#include "dataset/files.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

Error missing_shard_error(const std::string& prefix) {
  return {ErrorKind::not_found, "this shard is missing; restore it, or make the dataset again", prefix};
}

/// `train1` for `train`. fairseq also takes a shard that was made for the other direction of a pair.
std::string later_shard(const std::string& first, std::size_t number) {
  const std::string stem = split_shard_stem(file_name_of(first), number);
  std::string usual = sibling_of(first, stem);
  std::optional<PairName> pair = parse_pair_name(stem);
  if (!pair || has_bin_or_index(usual)) return usual;
  std::swap(pair->source, pair->target);
  const std::string reversed = sibling_of(first, pair->stem_of(pair->language));
  return has_bin_or_index(reversed) ? reversed : usual;
}

/// The first release recorded no count, but a lost shard's manifest may be there, or the next one's.
std::uint64_t count_kept_manifests(const std::string& first) {
  const auto was_kept = [&](std::size_t number) {
    const std::optional<Manifest> later = read_sound_manifest(later_shard(first, number));
    return later && later->command == kKeptShardCommand;
  };
  std::uint64_t count = 1;
  while (was_kept(count) || was_kept(count + 1)) ++count;
  return count;
}

/// How many shards one run wrote as `first`, `first1`, ... It is 1 unless the manifest says more.
std::uint64_t recorded_shard_count(const std::string& first) {
  const std::string stem = file_name_of(first);
  if (parse_suffixed_shard(stem)) return 1;
  const std::optional<Manifest> manifest = read_sound_manifest(first);
  if (!manifest || !manifest->is_shard()) return 1;
  const std::optional<ShardName>& shard = manifest->shard;
  if (shard) return shard->number == 0 && shard->stem == stem ? shard->count : 1;
  const std::string split = split_of(stem);
  const bool is_numbered = split.find_last_not_of("0123456789") + 1 != split.size();
  return is_numbered ? 1 : count_kept_manifests(first);
}

/// Adds `train1`, `train2`, ... to each side of a dataset that has only `train`.
void add_later_shards(DatasetPaths& dataset, Combine combine) {
  const std::string first = dataset.first_shard();
  if (combine == Combine::never || !has_bin_or_index(first)) return;
  const std::uint64_t recorded = recorded_shard_count(first);
  const bool is_fairseqs_train = split_of(file_name_of(first)) == "train" && os::exists(first + ".idx");
  const bool goes_to_gap =
      combine == Combine::always || (combine == Combine::as_trained && is_fairseqs_train);

  for (std::size_t number = 1; number < recorded || goes_to_gap; ++number) {
    std::vector<std::string> prefixes;
    for (const DatasetPaths::Side& side : dataset.sides)
      prefixes.push_back(later_shard(side.shards.front(), number));
    if (std::ranges::none_of(prefixes, has_bin_or_index)) {
      if (number < recorded) dataset.fault = missing_shard_error(prefixes.front());
      return;
    }
    dataset.is_in_shards = true;
    for (std::size_t side = 0; side < prefixes.size(); ++side) {
      const bool is_lost = !dataset.sides[side].holds_alignments() && !has_bin_or_index(prefixes[side]);
      if (is_lost) dataset.fault = missing_shard_error(prefixes[side]);
      dataset.sides[side].shards.push_back(prefixes[side]);
    }
  }
}

/// The numbers [first, end) that a dataset's shards must have.
struct ShardNumbers {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

/// For the first release's shards, which record no count.
std::uint64_t last_number_with_manifest(const NumberedFiles& files) {
  std::uint64_t last = *files.numbers.begin();
  for (const std::string& stem : stems_with_manifests(directory_of(files.prefix))) {
    const std::optional<ShardName> shard = files.format->parse_shard(stem);
    if (shard && shard->stem == file_name_of(files.prefix)) last = std::max(last, shard->number);
  }
  return last;
}

// A manifest outlives its shard, and a dated copy that looks like a shard has none, so manifests count first.
ShardNumbers expected_numbers(const NumberedFiles& files) {
  if (files.count != 0) return {0, files.count};
  const std::uint64_t lowest = *files.numbers.begin();
  if (const std::optional<Manifest> manifest = read_sound_manifest(files.shard(lowest)))
    return {0, manifest->shard ? manifest->shard->count : last_number_with_manifest(files) + 1};

  // llm.c's scripts make shard 0 the validation set, so that its training shards begin at 1.
  const std::optional<DatasetInfo> info = info_unless_damaged(files.shard(lowest));
  const bool begins_at_one = lowest == 1 && info && info->format().cut() == Cut::anywhere;
  return {begins_at_one ? 1U : 0U, *files.numbers.rbegin() + 1};
}

}  // namespace

DatasetPaths paths_of_prefix(const std::string& prefix, Combine combine) {
  DatasetPaths dataset{prefix, {{"", {prefix}}}};
  add_later_shards(dataset, combine);
  return dataset;
}

DatasetPaths paths_of_pair(const std::string& directory, const PairName& pair, Combine combine) {
  DatasetPaths dataset{directory + pair.name()};
  for (const std::string& stem :
       {pair.stem_of(pair.source), pair.stem_of(pair.target), pair.alignment_stem()}) {
    const std::string prefix = directory + stem;
    // A side that has lost its files still has its manifest, and opening it then fails.
    if (!has_files(prefix) && !os::exists(manifest_name(prefix))) continue;
    dataset.sides.push_back({stem.substr(pair.split.size()), {prefix}});
  }
  if (dataset.sides.empty())
    throw Error(ErrorKind::not_found, "the pair has just been removed", dataset.prefix);
  add_later_shards(dataset, combine);
  return dataset;
}

bool NumberedFiles::are_surely_shards() const {
  if (count != 0) return true;
  const std::optional<Manifest> manifest = read_sound_manifest(shard(*numbers.begin()));
  return manifest && (manifest->is_shard() || manifest->is_flat());
}

DatasetPaths paths_of_numbered_files(const NumberedFiles& files) {
  const ShardNumbers expected = expected_numbers(files);
  DatasetPaths dataset{.prefix = files.prefix, .sides = {{}}, .is_in_shards = true};
  std::vector<std::string>& shards = dataset.sides.front().shards;
  for (const std::uint64_t number : files.numbers) {
    if (number < expected.end || shards.empty()) shards.push_back(files.shard(number));
  }
  std::uint64_t first_missing = expected.first;
  while (files.numbers.contains(first_missing)) ++first_missing;
  if (first_missing < expected.end) dataset.fault = missing_shard_error(files.shard(first_missing));
  return dataset;
}

std::optional<Error> find_lost_first_shard(const std::string& prefix) {
  const std::optional<Manifest> manifest = read_sound_manifest(prefix);
  if (!manifest || !manifest->shard) return std::nullopt;
  const ShardName& shard = *manifest->shard;
  const std::string first = sibling_of(prefix, shard.stem);
  if (split_shard_stem(shard.stem, shard.number) != file_name_of(prefix) || has_files(first))
    return std::nullopt;
  return missing_shard_error(first);
}

}  // namespace lmprep
