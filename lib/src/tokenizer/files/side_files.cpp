#include "tokenizer/files/side_files.hpp"

#include <algorithm>

#include "tokenizer/files/model_json.hpp"
#include "tokenizer/files/tokenizer_classes.hpp"

namespace lmprep {
namespace {

/// Python writes NaN, Infinity and integers of any size, such as the default `model_max_length`. No setting
/// that matters here has one, so each becomes 0.
ModelFile with_plain_numbers(const ModelFile& file) {
  constexpr std::size_t kLongestPlainNumber = 18;
  const std::string_view text = file.content;
  ModelFile plain{file.path, ""};
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at + 1;
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      plain.content += text.substr(at, ++end - at);
    } else {
      end = std::max(end, std::min(text.find_first_of("\",:[]{} \t\r\n", at), text.size()));
      const std::string_view word = text.substr(at, end - at);
      const bool is_odd = word == "NaN" || word.ends_with("Infinity") || word.size() > kLongestPlainNumber;
      plain.content += is_odd ? "0" : word;
    }
    at = end;
  }
  return plain;
}

template <class Read>
void read_side_file(const std::optional<ModelFile>& file, Read read) {
  if (file)
    read_json(with_plain_numbers(*file), [&](JsonValue root) { read(typed<JsonObject>(root, "the file")); });
}

/// A token is written as a string, or as an object with its flags.
AddedToken read_side_token(JsonValue value, std::string_view key, bool special = true) {
  if (value.is_null()) return {};
  if (!value.is_object())
    return {.content = std::string(typed<std::string_view>(value, key)), .special = special};
  Members members(value, key);
  const bool says_special = members.flag("special");
  return {.content = std::string(members.require<std::string_view>("content")),
          .special = special || says_special,
          .normalized = members.flag("normalized", !special && !says_special),
          .takes_spaces_before = members.flag("lstrip"),
          .takes_spaces_after = members.flag("rstrip"),
          .single_word = members.flag("single_word")};
}

/// Reads the keys that the configuration and the map share. A token with a role replaces an earlier one.
void read_special_tokens(JsonObject object, FolderSettings& settings) {
  std::vector<AddedToken> extras;
  for (const auto [key, value] : object) {
    if (std::ranges::count(kTokenRoles, key) != 0) {
      settings.named_tokens[std::string(key)] = read_side_token(value, key);
    } else if (key == "extra_special_tokens" && value.is_object()) {
      for (const auto entry : typed<JsonObject>(value, key))
        extras.push_back(read_side_token(entry.value, key));
    } else if ((key == "additional_special_tokens" || key == "extra_special_tokens") && !value.is_null()) {
      auto& tokens = key == "additional_special_tokens" ? settings.other_tokens : settings.disputed_tokens;
      for (const JsonValue token : typed<JsonArray>(value, key))
        tokens.push_back(read_side_token(token, key));
    } else if (key.ends_with("_token") && (value.is_string() || value["content"].is_string())) {
      settings.disputed_tokens.push_back(read_side_token(value, key));
    }
  }
  std::ranges::move(extras, std::back_inserter(settings.other_tokens));
}

std::string eos_named_in(JsonObject object, const std::string& otherwise) {
  JsonValue token;
  if (object["eos_token"].get(token) != simdjson::SUCCESS || token.is_null()) return otherwise;
  return read_side_token(token, "eos_token").content;
}

std::string setting_text(JsonObject object, std::string_view key) {
  std::string_view text;
  return object[key].get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

void read_tokenizer_config(JsonObject config, FolderSettings& settings) {
  settings.class_name = setting_text(config, "tokenizer_class");
  settings.names_language_or_task =
      !setting_text(config, "language").empty() || !setting_text(config, "task").empty();
  settings.plain_eos = eos_named_in(config, "");
  read_special_tokens(config, settings);
  for (const auto [key, value] : config) {
    if (value.is_bool()) settings.flags[std::string(key)] = typed<bool>(value, key);
    if (key != "added_tokens_decoder" || value.is_null()) continue;
    settings.listed_tokens_overrule = true;
    for (const auto entry : typed<JsonObject>(value, key)) {
      const auto id = parse_decimal<std::uint32_t>(entry.key);
      if (!id) refuse_model(fmt::format("{} in 'added_tokens_decoder' is no id", excerpt(entry.key)));
      settings.listed_tokens.push_back(read_side_token(entry.value, key, false));
      settings.listed_tokens.back().id = *id;
    }
  }
}

void read_added_tokens_file(JsonObject ids, FolderSettings& settings) {
  for (const auto entry : ids) {
    const auto id = static_cast<std::uint32_t>(typed<std::uint64_t>(entry.value, entry.key));
    settings.listed_tokens.push_back({.content = std::string(entry.key), .id = id, .normalized = true});
  }
}

}  // namespace

std::optional<bool> FolderSettings::flag(std::string_view key) const {
  const auto found = flags.find(key);
  return found != flags.end() ? std::optional(found->second) : std::nullopt;
}

FolderSettings read_side_files(const SideFiles& files) {
  FolderSettings settings;
  for (const auto* file :
       {&files.model_config, &files.added_tokens, &files.special_tokens_map, &files.tokenizer_config}) {
    if (*file) settings.path = (*file)->path;
  }
  read_side_file(files.tokenizer_config, [&](JsonObject config) { read_tokenizer_config(config, settings); });
  // With an `added_tokens_decoder`, transformers reads neither of the two older files.
  const bool reads_older_files = !settings.listed_tokens_overrule;
  read_side_file(files.special_tokens_map, [&](JsonObject map) {
    if (settings.plain_eos.empty()) settings.plain_eos = eos_named_in(map, "");
    if (reads_older_files) read_special_tokens(map, settings);
  });
  if (reads_older_files)
    read_side_file(files.added_tokens, [&](JsonObject ids) { read_added_tokens_file(ids, settings); });
  std::ranges::stable_sort(settings.listed_tokens, {}, &AddedToken::id);

  try {
    read_side_file(files.model_config, [&](JsonObject config) {
      if (settings.class_name.empty()) settings.class_name = setting_text(config, "tokenizer_class");
      settings.model_type = setting_text(config, "model_type");
      const std::string version = setting_text(config, "transformers_version");
      settings.saved_by_version = parse_decimal<int>(version.substr(0, version.find('.'))).value_or(0);
    });
  } catch (const Error& error) {  // a file of this name need not be a model's
    if (!settings.class_name.empty()) return settings;
    settings.warnings.push_back(
        {"this is not a JSON object, so the tokenizer's class is not known", error.message().path});
  }
  return settings;
}

}  // namespace lmprep
