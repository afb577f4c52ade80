// Neighbours are compared in groups. The datasets of a group are splits of the same data: those of one
// dictionary, or those of a tokenizer whose names differ only by a split or a shard's number.
#include "dataset/compatibility/neighbours.hpp"

#include "base/strings.hpp"
#include "dataset/compatibility/check.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// Of all whose trainer takes them for one dataset, whatever their names.
constexpr std::string_view kFolderGroup = "//";

std::string group_by_dictionary(const std::string& stem) { return dictionary_name_for(stem).value_or(stem); }

std::string without_shard_number(const std::string& stem) {
  std::string whole = stem;
  for (const Format* format : formats()) {
    const std::optional<ShardName> shard = format->parse_shard(stem);
    if (shard && shard->stem.size() < whole.size()) whole = shard->stem;
  }
  return whole;
}

std::string group_by_name(const std::string& stem) {
  std::string group;
  for (const std::string& word : split_at(without_shard_number(file_name_of(stem)), '_')) {
    if (word != "train" && !is_evaluation_split(word)) group += "/" + word;
  }
  return group;
}

std::string group_of(const std::string& stem, const Manifest& manifest) {
  const Format* format = format_named(manifest.format);
  const bool lies_here = file_name_of(stem) == stem;
  if (format != nullptr && format->takes_whole_folders() && lies_here) return std::string(kFolderGroup);
  return manifest.tokenizer ? group_by_name(stem) : group_by_dictionary(stem);
}

}  // namespace

void compare_with_neighbours(const std::string& directory, const std::map<std::string, Manifest>& fresh,
                             const std::set<std::string>& retired, const Warn& warn) {
  std::map<std::string, CompatibilityCheck, std::less<>> groups;
  for (const auto& [stem, manifest] : fresh) {
    const std::string name = group_of(stem, manifest);
    const Use use = name == kFolderGroup ? Use::blended : Use::side_by_side;
    CompatibilityCheck& group = groups.try_emplace(name, use, warn).first->second;
    group.add({.prefix = join_path(directory, stem), .manifest = manifest});
  }
  for (const std::string& stem : stems_with_manifests(directory)) {
    if (fresh.contains(stem) || retired.contains(stem)) continue;
    // By the name first, so as not to read every manifest of a large folder.
    const bool is_named_alike =
        groups.contains(group_by_name(stem)) || groups.contains(group_by_dictionary(stem));
    if (!is_named_alike && !groups.contains(kFolderGroup)) continue;

    const std::string prefix = join_path(directory, stem);
    const std::optional<Manifest> manifest = read_sound_manifest(prefix);
    if (!manifest || !has_files(prefix)) continue;
    const auto group = groups.find(group_of(stem, *manifest));
    if (group != groups.end()) group->second.add({.prefix = prefix, .manifest = manifest});
  }
}

}  // namespace lmprep
