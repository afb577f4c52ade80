// The files that transformers keeps beside a tokenizer, and what AutoTokenizer takes them to mean.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tokenizer/blueprint.hpp"

namespace lmprep {

struct SideFiles {
  std::optional<ModelFile> special_tokens_map = {};
  std::optional<ModelFile> tokenizer_config = {};
  std::optional<ModelFile> added_tokens = {};
  /// `config.json`.
  std::optional<ModelFile> model_config = {};
};

/// What the side files say, once it is settled which of them wins.
struct FolderSettings {
  /// The file that messages name.
  std::string path;
  /// Either may be empty. The model's type decides the class only if that has no name.
  std::string class_name;
  std::string model_type;
  /// The major version of the transformers that saved the model, or 0 if `config.json` does not say.
  /// Nothing if there is no such file.
  std::optional<int> saved_by_version;
  /// The keys of the configuration that are true or false.
  std::map<std::string, bool, std::less<>> flags;
  /// By role, such as `eos_token`. An empty content means that there is none, whatever the class's default.
  std::map<std::string, AddedToken, std::less<>> named_tokens;
  /// In the order of their ids.
  std::vector<AddedToken> listed_tokens;
  /// Whether their flags beat those of tokenizer.json.
  bool listed_tokens_overrule = false;
  /// Special tokens without a role.
  std::vector<AddedToken> other_tokens;
  /// Those that only transformers 5 would add.
  std::vector<AddedToken> disputed_tokens;
  /// Whisper's.
  bool names_language_or_task = false;
  /// The EOS that the configuration names, or else the map, whichever of them wins.
  std::string plain_eos;
  std::vector<Message> warnings;

  std::optional<bool> flag(std::string_view key) const;
  const std::string& class_or_model_type() const { return class_name.empty() ? model_type : class_name; }
};

FolderSettings read_side_files(const SideFiles& files);

/// The file that a blueprint was read from.
enum class MainFile { tokenizer_json, vocabulary_and_merges, word_list };

/// Amends `blueprint` as transformers 4 and 5 both would. Where they disagree, it stays and gets a warning.
/// Its digest changes if and only if the settings change some text's ids or its delimiter.
void apply_folder_settings(const FolderSettings& settings, MainFile main_file, Blueprint& blueprint);

}  // namespace lmprep
