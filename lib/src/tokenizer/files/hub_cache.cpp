#include "tokenizer/files/hub_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/strings.hpp"
#include "io/byte_stream.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

std::string_view repository_in(std::string_view name) { return name.substr(0, name.find('@')); }

std::string_view revision_in(std::string_view name) {
  return name.size() > repository_in(name).size() ? name.substr(name.find('@') + 1) : "main";
}

bool is_hub_word(const std::string& word) {
  const auto is_allowed = [](char c) {
    return std::isalnum(c & 0xFF) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !word.empty() && word[0] != '.' && word[0] != '-' && std::ranges::all_of(word, is_allowed);
}

std::string environment_value(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// The first variable that is set decides, as in huggingface_hub.
std::string hub_cache_folder() {
  for (const auto& [variable, below] : {std::pair("HF_HUB_CACHE", ""),
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HOME", "/hub"},
                                        {"XDG_CACHE_HOME", "/huggingface/hub"}}) {
    std::string folder = environment_value(variable);
    if (folder.starts_with("~/")) folder.replace(0, 1, environment_value("HOME"));
    if (!folder.empty()) return folder + below;
  }
  return environment_value("HOME") + "/.cache/huggingface/hub";
}

/// Whether AutoTokenizer, which takes no file, would read this one if it were given the folder.
bool stands_for_its_folder(const std::string& path) {
  const std::string name = file_name_of(path);
  if (name == "tokenizer.json") return true;
  const bool has_usual_name = name == "vocab.json" || name == "vocab.txt" || name == "tokenizer.model";
  const auto lies_beside = [&](std::string_view other) { return os::exists(sibling_of(path, other)); };
  return has_usual_name && (lies_beside("tokenizer_config.json") || lies_beside("config.json"));
}

}  // namespace

bool is_hub_name(std::string_view name) {
  const std::vector<std::string> words = split_at(repository_in(name), '/');
  const bool is_file_name = name.ends_with(".json") || name.ends_with(".model") || name.ends_with(".txt");
  return words.size() <= 2 && !is_file_name && std::ranges::all_of(words, is_hub_word) &&
         std::ranges::all_of(split_at(revision_in(name), '/'), is_hub_word);
}

std::optional<std::string> find_in_hub_cache(std::string_view name) {
  std::string folder_name = "models";
  for (const std::string& word : split_at(repository_in(name), '/')) folder_name += "--" + word;
  // transformers 4 has a variable of its own.
  for (const std::string& cache : {hub_cache_folder(), environment_value("TRANSFORMERS_CACHE")}) {
    if (cache.empty()) continue;
    const std::string model = join_path(cache, folder_name);
    std::string commit(revision_in(name));
    std::ifstream(fmt::format("{}/refs/{}", model, commit)) >> commit;  // stays if the revision is a commit
    const std::string snapshot = fmt::format("{}/snapshots/{}", model, commit);
    if (is_hub_word(commit) && os::is_directory(snapshot)) return snapshot;
  }
  return std::nullopt;
}

std::optional<std::string> hub_name_of(std::string_view path) {
  constexpr std::string_view kModels = "models--";
  const std::string snapshots = directory_of(path);
  std::string model = file_name_of(directory_of(snapshots));
  if (file_name_of(snapshots) != "snapshots" || !model.starts_with(kModels)) return std::nullopt;
  model.erase(0, kModels.size());
  replace_all(model, "--", "/");
  return model + "@" + file_name_of(path);
}

std::string portable_name(const std::string& path) {
  std::string name = std::filesystem::path(path).lexically_normal();
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  // Through a link, `..` leads elsewhere.
  std::error_code absent;
  if (name != path && !std::filesystem::equivalent(name, path, absent) && !absent) name = path;
  if (stands_for_its_folder(name)) name = directory_of(name);

  // A name on the Hub cannot carry a revision, so any but the main one keeps its folder.
  const std::optional<std::string> on_hub = hub_name_of(name);
  if (!on_hub) return name;
  std::string main_commit;
  std::ifstream(directory_of(directory_of(name)) + "/refs/main") >> main_commit;
  const bool is_pinned = main_commit != file_name_of(name) && os::exists(name);
  return is_pinned ? name : std::string(repository_in(*on_hub));
}

std::string hub_download_command(std::string_view name) {
  std::string command = fmt::format(
      "hf download {} 'tokenizer*' '*.json' '*.txt' '*.model' '*.jinja' '*.tiktoken'", repository_in(name));
  if (revision_in(name) != "main") command += fmt::format(" --revision {}", revision_in(name));
  return command;
}

}  // namespace lmprep
