#include "batch/opening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "dataset/series.hpp"
#include "io/os.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// Whether `rest` is `_KEY_document`. A key with an underscore may as well be part of another name.
bool is_document_suffix(std::string_view rest) {
  const std::vector<std::string> words = split_at(rest, '_');
  return words.size() == 3 && words[0].empty() && words[2] == "document";
}

bool is_first_kept_shard(const std::string& prefix) {
  const std::optional<Manifest> manifest = read_sound_manifest(prefix);
  if (!manifest || manifest->command != kKeptShardCommand) return false;
  if (parse_suffixed_shard(file_name_of(prefix))) return false;  // the whole has a name of its own
  if (manifest->shard) return manifest->shard->number == 0;
  const std::string split = split_at(file_name_of(prefix), '.').front();
  return split.empty() || split.back() < '0' || split.back() > '9';
}

/// The stem of the dataset that a file belongs to, with all its shards. Nothing for any other file.
std::optional<std::string> stem_of_whole(std::string_view file) {
  std::optional<std::string> alone;
  for (const Family* family : families()) {
    if (file.starts_with('.') || !file.ends_with(family->data_suffix)) continue;
    alone = file.substr(0, file.size() - family->data_suffix.size());
    if (const std::optional<ShardName> shard = family->parse_shard(*alone)) return shard->stem;
  }
  return alone;
}

/// Those that begin with `start`. It lists the directory once, since a blend may name thousands in it.
std::set<std::string> dataset_stems_in(const std::string& directory, std::string_view start = {}) {
  if (!os::is_directory(directory)) return {};
  std::set<std::string> found;
  for (const std::string& file : os::list(directory)) {
    if (!file.starts_with(start)) continue;
    if (const std::optional<std::string> stem = stem_of_whole(file)) found.insert(*stem);
  }
  return found;
}

bool is_folder_of_shards(const std::string& name) { return os::is_directory(name) && is_dataset(name); }

}  // namespace

std::optional<std::string> find_prefix(const std::string& name) {
  if (has_files(name) || is_folder_of_shards(name)) return name;
  for (const std::string& suffix : file_suffixes()) {
    if (name.ends_with(suffix) && os::exists(name)) return name.substr(0, name.size() - suffix.size());
  }
  const std::string start = file_name_of(name);
  std::set<std::string> stems = dataset_stems_in(directory_of(name), start);
  if (stems.contains(start)) return name;
  std::erase_if(stems, [&](std::string_view stem) {
    const std::string_view rest = stem.substr(std::min(start.size(), stem.size()));
    return rest != "_train" && !is_document_suffix(rest);
  });
  if (is_folder_of_shards(name + "_train")) stems.insert(start + "_train");
  if (stems.size() == 1) return sibling_of(name, *stems.begin());
  if (stems.size() > 1 && !os::is_directory(name)) {
    const std::string meant = list_some({stems.begin(), stems.end()});
    throw Error(ErrorKind::not_found, "several datasets begin so; name one of " + meant, name);
  }
  const std::string within = join_path(name, "train");
  if (stems.empty() && os::is_directory(name) && is_dataset(within)) return within;
  return std::nullopt;
}

Error no_such_dataset(const std::string& name, std::string_view wanted) {
  const bool is_folder = os::is_directory(name);
  const std::set<std::string> found = dataset_stems_in(is_folder ? name : directory_of(name));
  std::vector<std::string> stems(found.begin(), found.end());
  if (stems.empty()) return {ErrorKind::not_found, fmt::format("no such {}", wanted), name};
  // Those that begin alike come first, as the list is cut short.
  std::stable_partition(stems.begin(), stems.end(),
                        [&](const std::string& stem) { return stem.starts_with(file_name_of(name)); });
  return {ErrorKind::not_found,
          fmt::format("no such {}; {} holds {}", wanted, is_folder ? "this folder" : "its folder",
                      list_some(stems)),
          name};
}

std::string meant_prefix(const std::string& name) {
  if (const std::optional<std::string> prefix = find_prefix(name)) return *prefix;
  throw no_such_dataset(name);
}

std::vector<std::string> prefixes_of_whole(const std::string& name) {
  const std::string prefix = meant_prefix(name);
  return is_first_kept_shard(prefix) ? with_later_shards(prefix) : std::vector{prefix};
}

std::optional<std::uint32_t> recorded_delimiter(const std::string& prefix) {
  return DatasetFiles::open(own_shards(prefix).front()).info.delimiter();
}

Dataset open_divided(const std::vector<std::string>& prefixes, std::optional<std::uint32_t> delimiter) {
  return {prefixes, {.delimiter = recorded_delimiter(prefixes.front()) ? std::nullopt : delimiter}};
}

DatasetInfo first_info_of(const Dataset& dataset) {
  return DatasetFiles::open(dataset.prefixes().front()).info;
}

void append_warnings(const Dataset& dataset, std::vector<Message>& warnings) {
  warnings.insert(warnings.end(), dataset.warnings().begin(), dataset.warnings().end());
}

}  // namespace lmprep
