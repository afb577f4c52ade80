#include "jobs/select/held_out.hpp"

#include <algorithm>
#include <vector>

#include "dataset/resolve/resolve.hpp"
#include "io/path.hpp"

namespace lmprep {

std::string name_before_train(const std::string& name) {
  if (name == "train") return "";
  return name.ends_with("_train") ? name.substr(0, name.rfind('_')) : name;
}

std::string held_out_name(const std::string& name, const Format& format) {
  const std::string base = name_before_train(name);
  if (format.flat != nullptr)
    return format.tokenizing->stem({.name = base, .held_out = true, .holds_out = true});
  constexpr std::string_view kDocument = "_document";
  const bool has_key = name.ends_with(kDocument) && name.size() > kDocument.size();
  const std::size_t key = has_key ? name.rfind('_', name.size() - kDocument.size() - 1) : std::string::npos;
  if (key != std::string::npos) return std::string(name).insert(key, "_valid");
  return base.empty() ? "valid" : base + "_valid";
}

std::optional<DatasetView> open_held_out_of(const DatasetView& input) {
  const DatasetInfo& first = input.first_shard();
  if (first.record() == nullptr || first.record()->held_out) return std::nullopt;

  // A pair's languages follow the name of its split.
  const std::string name = file_name_of(input.prefix);
  const std::size_t split_end =
      first.format().has_documents() ? name.size() : std::min(name.find('.'), name.size());
  const std::string held_out =
      held_out_name(name.substr(0, split_end), first.format()) + name.substr(split_end);
  std::vector<std::string> prefixes = {sibling_of(input.prefix, held_out)};
  if (first.format().takes_whole_folders())
    prefixes.push_back(sibling_of(input.prefix, "../" + held_out + "/" + held_out));

  for (const std::string& prefix : prefixes) {
    for (const DatasetPaths& paths : find_datasets(prefix)) {
      DatasetView found = open_dataset(paths, {.with_alignments = true});
      const Manifest* manifest = found.first_shard().record();
      if (manifest == nullptr || !manifest->held_out) continue;
      found.name = found.prefix;
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace lmprep
