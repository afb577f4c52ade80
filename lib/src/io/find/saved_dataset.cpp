#include "io/find/saved_dataset.hpp"

#include <nlohmann/json.hpp>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "io/byte_stream.hpp"
#include "io/path.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

/// The list under `key` in a small JSON file, if there is all that.
std::optional<nlohmann::json> list_in_file(const std::string& path, const char* key) {
  const auto status = os::status(path);
  if (!status || status->type != os::FileType::regular || status->size > 64 * kMiB) return std::nullopt;
  nlohmann::json content = nlohmann::json::parse(read_file(path), nullptr, false);
  if (!content.contains(key) || !content[key].is_array()) return std::nullopt;
  return std::make_optional(std::move(content[key]));
}

void refuse_dictionary_of_splits(const std::string& folder) {
  const auto splits = list_in_file(join_path(folder, "dataset_dict.json"), "splits");
  if (!splits) return;
  std::vector<std::string> paths;
  for (const nlohmann::json& split : *splits) {
    if (split.is_string()) paths.push_back(join_path(folder, split.get<std::string>()));
  }
  throw Error(ErrorKind::data, "this is a saved DatasetDict; name one of its splits: " + list_some(paths),
              folder);
}

}  // namespace

std::optional<std::vector<std::string>> files_of_saved_dataset(const std::string& folder) {
  refuse_dictionary_of_splits(folder);
  const std::string state = join_path(folder, "state.json");
  const auto entries = list_in_file(state, "_data_files");
  if (!entries) return std::nullopt;
  if (const auto order = list_in_file(state, "_indices_data_files"); order && !order->empty())
    throw Error(ErrorKind::data,
                "an early release of datasets kept the rows' order apart; load and save it again", state);
  std::vector<std::string> paths;
  for (const nlohmann::json& entry : *entries) {
    if (!entry.contains("filename") || !entry["filename"].is_string())
      throw Error(ErrorKind::data, "an entry of _data_files has no filename; save the dataset again", state);
    paths.push_back(join_path(folder, entry["filename"].get<std::string>()));
  }
  if (paths.empty()) throw Error(ErrorKind::data, "the saved dataset has no rows", folder);
  return paths;
}

bool is_part_of_saved_dataset(const std::string& path) {
  return path.ends_with(".arrow") && os::exists(sibling_of(path, "dataset_info.json"));
}

bool is_cache_of_saved_dataset(const std::string& path) {
  return file_name_of(path).starts_with("cache-") && is_part_of_saved_dataset(path);
}

}  // namespace lmprep
