#include "dataset/resolve/listing.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "dataset/files.hpp"
#include "io/path.hpp"
#include "io/staging.hpp"

namespace lmprep {
namespace {

/// The files of one folder, sorted by what their names say. It lists the folder once.
class FolderListing {
 public:
  explicit FolderListing(const std::string& start) : start_(start), directory_(sibling_of(start, "")) {
    const std::string folder = directory_of(start);
    if (!os::is_directory(folder)) return;
    const std::string beginning = file_name_of(start);
    for (const std::string& stem : stems_with_manifests(folder)) stems_with_manifests_.insert(stem);
    for (const std::string& name : os::list(folder)) {
      // A hidden file is none of ours: macOS leaves `._train.idx` beside `train.idx`.
      if (name.starts_with(beginning) && !name.starts_with('.')) add_file(name);
    }
  }

  std::vector<DatasetPaths> datasets(Combine combine) && {
    for (const auto& [key, files] : numbered_) add_numbered(files);
    // In this order, `train` comes before `train1`. Alignments come last, since their pair takes them along.
    std::vector<std::string> stems(other_stems_.begin(), other_stems_.end());
    std::stable_partition(stems.begin(), stems.end(), std::not_fn(is_alignment_stem));
    for (const std::string& stem : stems) {
      if (!taken_.contains(directory_ + stem)) add_unnumbered(stem, combine);
    }
    std::ranges::stable_sort(datasets_, {}, &DatasetPaths::prefix);
    return std::move(datasets_);
  }

 private:
  void add_file(const std::string& name) {
    std::optional<std::string> stem;
    for (const Format* format : formats()) {
      const bool is_index = format->index != nullptr && name.ends_with(".idx");
      const std::string_view suffix = is_index ? ".idx" : format->data_suffix;
      if (!name.ends_with(suffix)) continue;
      stem = name.substr(0, name.size() - suffix.size());
      if (const std::optional<ShardName> shard = format->parse_shard(*stem))
        return add_shard(*format, *shard);
    }
    if (stem) {
      other_stems_.insert(*stem);
    } else if (stems_with_manifests_.contains(name) && !os::is_directory(directory_ + name)) {
      other_stems_.insert(name);  // a raw text
    }
  }

  void add_shard(const Format& format, const ShardName& shard) {
    const NumberedFiles none{&format, directory_ + shard.stem, shard.count};
    const auto place = numbered_.try_emplace({shard.stem, format.name, shard.count}, none).first;
    place->second.numbers.insert(shard.number);
  }

  /// Numbers with gaps may be dates, so they make a dataset only on other evidence, or if it was asked for.
  void add_numbered(const NumberedFiles& files) {
    DatasetPaths whole = paths_of_numbered_files(files);
    if (!whole.fault || whole.prefix == start_ || files.are_surely_shards()) add(std::move(whole));
    for (const std::uint64_t number : files.numbers) {
      if (!taken_.contains(files.shard(number))) add(paths_of_prefix(files.shard(number), Combine::never));
    }
  }

  void add_unnumbered(const std::string& stem, Combine combine) {
    const std::string prefix = directory_ + stem;
    const std::optional<PairName> pair = parse_pair_name(stem);
    const bool is_side = pair && has_bin_or_index(prefix);
    DatasetPaths dataset =
        is_side ? paths_of_pair(directory_, *pair, combine) : paths_of_prefix(prefix, combine);
    if (!dataset.fault) dataset.fault = find_lost_first_shard(prefix);
    add(std::move(dataset));
  }

  void add(DatasetPaths dataset) {
    for (const DatasetPaths::Side& side : dataset.sides)
      taken_.insert(side.shards.begin(), side.shards.end());
    datasets_.push_back(std::move(dataset));
  }

  std::string start_;
  std::string directory_;
  std::set<std::string> stems_with_manifests_;
  std::map<std::tuple<std::string, std::string_view, std::uint64_t>, NumberedFiles> numbered_;
  std::set<std::string> other_stems_;

  std::vector<DatasetPaths> datasets_;
  std::set<std::string> taken_;  ///< The prefixes in those.
};

bool is_named_as_dataset(const std::string& stem) {
  return stem.starts_with("train") || stem.starts_with("valid") || stem.starts_with("test") ||
         stem.ends_with("_document") || stem.ends_with("_train") || stem.ends_with("_val");
}

bool is_read_by_folder(const DatasetPaths& dataset) {
  return std::ranges::any_of(formats(), [&](const Format* format) {
    return format->takes_whole_folders() &&
           os::exists(dataset.first_shard() + std::string(format->data_suffix));
  });
}

/// A table whose ids cannot be read is a dataset too, so that opening it tells why.
bool opens_with_ids(const std::string& prefix) {
  const std::optional<DatasetInfo> info = info_unless_damaged(prefix);
  if (!info || !info->format().is_table()) return info.has_value();
  try {
    info->format().flat->open_table(info->data_path());
    return true;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::data;
  }
}

bool has_manifests(const std::string& folder) {
  const std::optional<os::Status> hidden = os::look_at(join_path(folder, kHiddenFolder)).status;
  return hidden && hidden->type == os::FileType::directory;
}

/// Whether it holds a format that keeps its datasets apart by their folders.
bool is_own_folder(const std::string& folder) {
  if (!has_manifests(folder)) return false;
  return std::ranges::any_of(stems_with_manifests(folder), [&](const std::string& stem) {
    const std::optional<Manifest> manifest = read_sound_manifest(join_path(folder, stem));
    const Format* format = manifest ? format_named(manifest->format) : nullptr;
    return format != nullptr && format->has_documents() && format->tokenizing->folder != nullptr;
  });
}

/// Without the folders in it.
std::vector<DatasetPaths> list_files_of_folder(const std::string& folder, Combine combine) {
  std::vector<DatasetPaths> datasets;
  std::optional<std::size_t> read_by_folder;
  for (DatasetPaths& dataset : list_datasets(join_path(folder, ""), combine)) {
    if (!holds_ids(dataset)) continue;
    const bool joins = is_read_by_folder(dataset);
    if (!joins || !read_by_folder) {
      if (joins) read_by_folder = datasets.size();
      datasets.push_back(std::move(dataset));
      continue;
    }
    DatasetPaths& whole = datasets[*read_by_folder];
    whole.prefix = folder;
    whole.is_in_shards = true;
    if (!whole.fault) whole.fault = dataset.fault;
    std::ranges::move(dataset.sides.front().shards, std::back_inserter(whole.sides.front().shards));
  }
  if (read_by_folder) std::ranges::sort(datasets[*read_by_folder].sides.front().shards);
  return datasets;
}

}  // namespace

std::vector<DatasetPaths> list_datasets(const std::string& start, Combine combine) {
  return FolderListing(start).datasets(combine);
}

bool holds_ids(const DatasetPaths& dataset) {
  const std::string& first = dataset.first_shard();
  if (os::exists(first + ".idx") || os::exists(manifest_name(first)) || is_read_by_folder(dataset))
    return true;
  if (os::exists(first + ".bin") && is_named_as_dataset(file_name_of(dataset.prefix))) return true;
  return opens_with_ids(first);
}

std::vector<DatasetPaths> list_datasets_in_own_folders(const std::string& start, Combine combine) {
  std::vector<DatasetPaths> datasets;
  if (!has_manifests(directory_of(start))) return datasets;
  for (const std::string& name : os::list(directory_of(start))) {
    const std::string folder = sibling_of(start, name);
    if (name.starts_with('.') || !folder.starts_with(start) || !is_own_folder(folder)) continue;
    std::ranges::move(list_files_of_folder(folder, combine), std::back_inserter(datasets));
  }
  return datasets;
}

std::vector<DatasetPaths> list_folder(const std::string& folder, Combine combine) {
  std::vector<DatasetPaths> datasets = list_files_of_folder(folder, combine);
  std::ranges::move(list_datasets_in_own_folders(join_path(folder, ""), combine),
                    std::back_inserter(datasets));
  return datasets;
}

std::vector<std::string> lost_datasets(const std::string& directory) {
  std::vector<std::string> stems = stems_with_manifests(directory);
  std::erase_if(stems, [&](const std::string& stem) {
    const std::string prefix = join_path(directory, stem);
    return os::exists(prefix) || has_files(prefix);
  });
  return stems;
}

}  // namespace lmprep
