#include "dataset/resolve/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <span>

#include "base/strings.hpp"
#include "dataset/files.hpp"
#include "dataset/resolve/listing.hpp"
#include "io/path.hpp"
#include "io/publishing/runs.hpp"

namespace lmprep {
namespace {

using FoundDatasets = std::vector<DatasetPaths>;

/// The prefix, if `name` is surely that of one dataset's files. This lists no folder, since thousands of
/// shards may be named one by one.
std::optional<std::string> prefix_with_own_files(const std::string& name) {
  if (has_bin_or_index(name)) return name;
  const std::size_t length_of_folder = name.size() - file_name_of(name).size();
  for (std::size_t dot = name.find('.', length_of_folder); dot != std::string::npos;
       dot = name.find('.', dot + 1)) {
    const std::string suffix = name.substr(dot);
    const bool is_known = is_known_suffix(suffix) || column_suffixes().contains(suffix);
    if (is_known && os::exists(name) && has_files(name.substr(0, dot))) return name.substr(0, dot);
  }
  // A `.parquet` or `.npy` without a manifest may as well be the input of the dataset that is meant.
  if (os::exists(manifest_name(name)) && has_files(name)) return name;
  return std::nullopt;
}

/// For Combine::always, the whole of which `prefix` is the first numbered shard.
std::optional<DatasetPaths> whole_of_first_shard(const std::string& prefix) {
  for (const Format* format : formats()) {
    const std::optional<ShardName> shard = format->parse_shard(file_name_of(prefix));
    if (!shard || shard->number != 0) continue;
    for (const DatasetPaths& whole : list_datasets(sibling_of(prefix, shard->stem), Combine::never)) {
      if (whole.first_shard() == prefix) return whole;
    }
  }
  return std::nullopt;
}

bool is_named_by(const PairName& pair, const std::string& stem) {
  return stem == pair.split || stem == pair.name();
}

bool is_named_by(const DatasetPaths& dataset, const std::string& name) {
  if (dataset.prefix == name) return true;
  const std::optional<PairName> pair = parse_pair_name(file_name_of(dataset.first_shard()));
  return pair && is_named_by(*pair, file_name_of(name));
}

/// What lies between `NAME_` and `ending` in a stem.
std::optional<std::string> key_in(std::string_view stem, const std::string& name, std::string_view ending) {
  if (!stem.starts_with(name + "_")) return std::nullopt;
  stem.remove_prefix(name.size() + 1);
  if (!stem.ends_with(ending)) return std::nullopt;
  stem.remove_suffix(ending.size());
  return std::string(stem);
}

// tokenize writes NAME_KEY_document, NAME_train, or for several keys NAME_KEY_train. The middle word may as
// well belong to another run's name, as in web_en_train, so then the manifest must have it for its key.
bool is_made_from_output_prefix(const DatasetPaths& dataset, const std::string& name) {
  const std::string stem = file_name_of(dataset.prefix);
  if (stem == name + "_train") return true;
  std::optional<std::string> key = key_in(stem, name, "_document");
  if (key && key->find('_') == std::string::npos) return true;
  if (!key) key = key_in(stem, name, "_train");
  if (!key) return false;
  const std::optional<Manifest> manifest = read_sound_manifest(dataset.first_shard());
  const std::string* recorded = manifest ? manifest->option<std::string>("json-keys") : nullptr;
  return recorded != nullptr && *recorded == *key;
}

/// Those that begin with the name, also in the folders of their own that tokenize makes.
struct Candidates {
  FoundDatasets named;
  FoundDatasets made_from_prefix;
  FoundDatasets named_without_ids;
};

Candidates find_candidates(const std::string& name, Combine combine) {
  Candidates candidates;
  const std::string stem = file_name_of(name);
  if (stem.empty() || stem == "." || stem == "..") return candidates;
  for (const DatasetPaths& dataset : list_datasets(name, combine)) {
    if (is_named_by(dataset, name)) {
      (holds_ids(dataset) ? candidates.named : candidates.named_without_ids).push_back(dataset);
    } else if (is_made_from_output_prefix(dataset, stem) && holds_ids(dataset)) {
      candidates.made_from_prefix.push_back(dataset);
    }
  }
  if (!candidates.named.empty()) return candidates;
  for (const DatasetPaths& dataset : list_datasets_in_own_folders(name + "_", combine)) {
    if (is_made_from_output_prefix(dataset, stem)) candidates.made_from_prefix.push_back(dataset);
  }
  return candidates;
}

/// A folder can be used even if the one above it cannot be listed.
Candidates find_candidates_unless_hidden(const std::string& name, Combine combine) {
  try {
    return find_candidates(name, combine);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::io || !os::is_directory(name)) throw;
    return {};
  }
}

std::vector<std::string> stems_of(const FoundDatasets& datasets) {
  std::vector<std::string> stems;
  for (const DatasetPaths& dataset : datasets) stems.push_back(file_name_of(dataset.prefix));
  return stems;
}

Error several_datasets_error(const std::string& name, const FoundDatasets& found) {
  const std::string stems = list_some(stems_of(found));
  if (found[0].prefix == found[1].prefix) {
    return {ErrorKind::usage,
            fmt::format("datasets of two formats or runs have this name; name the shards of one: {} or {}",
                        found[0].first_shard(), found[1].first_shard()),
            name};
  }
  if (os::is_directory(name))
    return {ErrorKind::not_found, "name one dataset; this folder holds " + stems, name};
  return {ErrorKind::not_found, "several datasets begin so; name one of " + stems, name};
}

/// Equal for two spellings of one path, such as `./a` and `a`.
std::string normal_form_of(const std::string& prefix) {
  std::error_code ignored;
  return std::filesystem::absolute(prefix, ignored).lexically_normal();
}

// A whole takes in those of its shards that are also named by themselves. But fairseq's first shard has the
// whole's name, so where all others are named, that name means the first alone, and keeps its place and
// weight.
void count_each_shard_once(FoundDatasets& datasets) {
  std::set<std::string> named_alone;
  for (const DatasetPaths& dataset : datasets) {
    if (!dataset.is_in_shards) named_alone.insert(normal_form_of(dataset.first_shard()));
  }
  const auto is_named_alone = [&](const std::string& shard) {
    return named_alone.contains(normal_form_of(shard));
  };

  std::set<std::string> taken_in;
  for (DatasetPaths& whole : datasets) {
    if (!whole.is_in_shards) continue;
    const std::span<const std::string> shards = whole.sides.front().shards;
    if (!is_named_alone(shards.front()) && std::ranges::all_of(shards.subspan(1), is_named_alone)) {
      for (DatasetPaths::Side& side : whole.sides) side.shards.resize(1);
      continue;
    }
    for (const std::string& shard : shards) taken_in.insert(normal_form_of(shard));
  }
  std::erase_if(datasets, [&](const DatasetPaths& dataset) {
    return !dataset.is_in_shards && taken_in.contains(normal_form_of(dataset.first_shard()));
  });
}

}  // namespace

std::vector<DatasetPaths> find_datasets(const std::string& name, Combine combine) {
  if (const std::optional<std::string> prefix = prefix_with_own_files(name)) {
    const std::optional<DatasetPaths> whole =
        combine == Combine::always ? whole_of_first_shard(*prefix) : std::nullopt;
    return {whole ? *whole : paths_of_prefix(*prefix, combine)};
  }

  const Candidates beside = find_candidates_unless_hidden(name, combine);
  if (!beside.named.empty()) return beside.named;

  FoundDatasets within = os::is_directory(name) ? list_folder(name, combine) : FoundDatasets();
  if (!within.empty() && !beside.made_from_prefix.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("this is both a folder of datasets and the prefix of {}; name that, or add a slash",
                    beside.made_from_prefix.front().prefix),
        name);
  }
  if (!within.empty()) return within;
  if (!beside.made_from_prefix.empty()) return beside.made_from_prefix;
  return beside.named_without_ids;  // opening it tells what it lacks
}

std::vector<std::string> shards_with_files(const std::vector<DatasetPaths>& found, const std::string& name) {
  if (found.empty()) throw no_such_dataset(name);
  std::vector<std::string> prefixes;
  for (const DatasetPaths& dataset : found) {
    for (const DatasetPaths::Side& side : dataset.sides) {
      if (side.holds_alignments() && dataset.prefix == name) continue;
      prefixes.insert(prefixes.end(), side.shards.begin(), side.shards.end());
    }
  }
  std::erase_if(prefixes,
                [](const std::string& prefix) { return !has_files(prefix) && !os::exists(prefix); });
  std::ranges::sort(prefixes, {},
                    [](const std::string& prefix) { return std::pair(directory_of(prefix), prefix); });
  return prefixes;
}

DatasetPaths resolve_dataset(const std::string& name, Combine combine) {
  FoundDatasets found = find_datasets(name, combine);
  if (found.empty()) throw no_such_dataset(name);
  if (found.size() > 1) {
    FoundDatasets training = find_datasets(join_path(name, "train"), combine);
    if (training.size() != 1) throw several_datasets_error(name, found);
    found = std::move(training);
  }
  found.front().name = name;
  return found.front();
}

std::vector<DatasetPaths> resolve_datasets(const std::vector<std::string>& names, Combine combine) {
  FoundDatasets datasets;
  for (const std::string& name : without_second_files(names))
    datasets.push_back(resolve_dataset(name, combine));
  if (datasets.size() > 1) count_each_shard_once(datasets);
  return datasets;
}

std::optional<PairName> find_named_pair(const std::string& name) {
  const std::string stem = file_name_of(prefix_with_own_files(name).value_or(name));
  if (std::optional<PairName> side = parse_pair_name(stem); side && has_files(sibling_of(name, stem)))
    return side;
  for (const DatasetPaths& dataset : list_datasets(name, Combine::never)) {
    std::optional<PairName> pair = parse_pair_name(file_name_of(dataset.first_shard()));
    if (!pair || !is_named_by(*pair, stem)) continue;
    pair->language.clear();
    return pair;
  }
  return std::nullopt;
}

Error no_such_dataset(const std::string& name, std::string_view wanted) {
  const bool is_folder = os::is_directory(name);
  FoundDatasets nearby =
      list_datasets(is_folder ? join_path(name, "") : sibling_of(name, ""), Combine::as_trained);
  std::erase_if(nearby, std::not_fn(holds_ids));
  if (nearby.empty() && has_journal(is_folder ? name : directory_of(name))) {
    return {
        ErrorKind::not_found,
        "a run has not finished publishing here; if it was killed, nothing is lost: run its command again",
        name};
  }
  if (nearby.empty()) {
    const std::string text = is_folder ? "the directory holds no dataset" : fmt::format("no such {}", wanted);
    return {ErrorKind::not_found, text, name};
  }
  // Those that begin alike come first, as the list is cut short.
  std::stable_partition(nearby.begin(), nearby.end(),
                        [&](const DatasetPaths& dataset) { return dataset.prefix.starts_with(name); });
  return {ErrorKind::not_found,
          fmt::format("no such {}; {} holds {}", wanted, is_folder ? "this folder" : "its folder",
                      list_some(stems_of(nearby))),
          name};
}

}  // namespace lmprep
