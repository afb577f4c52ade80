#include "dataset/recorded_tokenizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "io/os.hpp"
#include "io/path.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {
namespace {

struct TokenizerSource {
  std::string name;
  TokenizerOptions options;
};

TokenizerSource recorded_source(const Manifest& manifest) {
  const auto text_of = [&](const std::string& option) {
    const auto* text = manifest.option<std::string>(option);
    return text != nullptr ? *text : "";
  };
  const Manifest::TokenizerRecord& record = *manifest.tokenizer;
  const bool* add_bos = manifest.option<bool>("add-bos");
  TokenizerOptions options = rank_file_options(record);
  options.add_bos = add_bos != nullptr && *add_bos;
  options.merge_file = text_of("merge-file");
  if (text_of("special-strings") == "ids") options.special_strings = SpecialStrings::ids;
  if (text_of("special-strings") == "text") options.special_strings = SpecialStrings::text;
  return {record.path.empty() ? text_of("vocab-file") : record.path, options};
}

/// The recorded one comes first.
std::vector<TokenizerSource> possible_sources(const Manifest& manifest, const std::string& prefix) {
  const TokenizerSource recorded = recorded_source(manifest);
  if (recorded.name.empty()) return {};
  std::vector<TokenizerSource> sources;
  for (const std::string& name : possible_locations(recorded.name, prefix)) {
    for (const std::string& merges : possible_locations(recorded.options.merge_file, prefix)) {
      sources.push_back({name, recorded.options});
      sources.back().options.merge_file = merges;
    }
  }
  return sources;
}

/// `a/b/c`, `b/c` and `c`.
std::vector<std::string> endings_of(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  std::vector<std::string> endings;
  for (std::size_t start = 0; start < path.size(); ++start) {
    const bool begins_name = path[start] != '/' && (start == 0 || path[start - 1] == '/');
    if (begins_name) endings.emplace_back(path.substr(start));
  }
  return endings;
}

std::string text_of_id(const LoadedTokenizer& tokenizer, std::uint32_t id) {
  std::string text;
  tokenizer.decode(std::array{id}, text);
  return text;
}

}  // namespace

void record_tokenizer(const Tokenizer& tokenizer, Manifest& manifest) {
  const TokenizerOptions& options = tokenizer.options();
  const bool is_pair = !options.merge_file.empty();
  manifest.tokenizer = {.path = is_pair ? "" : tokenizer.path(),
                        .digest = tokenizer.digest(),
                        .symbols = tokenizer.size(),
                        .pattern = options.tiktoken_pattern,
                        .special_tokens = options.tiktoken_special_tokens};
  if (is_pair) {
    manifest.options["vocab-file"] = tokenizer.path();
    manifest.options["merge-file"] = options.merge_file;
  }
  if (options.add_bos) manifest.options["add-bos"] = true;
  if (options.special_strings != SpecialStrings::automatic)
    manifest.options["special-strings"] = options.special_strings == SpecialStrings::ids ? "ids" : "text";
}

TokenizerOptions rank_file_options(const Manifest::TokenizerRecord& record) {
  return {.tiktoken_pattern = record.pattern, .tiktoken_special_tokens = record.special_tokens};
}

// A project moves as a whole, so the file is still below one of the dataset's folders, under some ending of
// its old path. That takes no knowledge of where the dataset was, and so serves every stored manifest.
std::vector<std::string> possible_locations(const std::string& recorded, const std::string& prefix) {
  std::vector<std::string> locations = {recorded};
  const std::vector<std::string> endings = endings_of(recorded);
  std::error_code ignored;
  std::filesystem::path folder = std::filesystem::canonical(directory_of(prefix), ignored);
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    for (const std::string& ending : endings) {
      const std::string path = join_path(folder.string(), ending);
      if (path != recorded && os::look_at(path).status) locations.push_back(path);
    }
  }
  return locations;
}

FoundTokenizer find_recorded_tokenizer(const Manifest& manifest, const std::string& prefix) {
  for (const TokenizerSource& source : possible_sources(manifest, prefix)) {
    try {
      const std::shared_ptr<const LoadedTokenizer> tokenizer = load_tokenizer(source.name, source.options);
      if (tokenizer->traits().decodes(manifest.tokenizer->digest)) return {source.name, tokenizer};
    } catch (const Error&) {  // the path may be another machine's, or something else may have its name
      continue;
    }
  }
  return {};
}

Tokenizer open_recorded_tokenizer(const Manifest& manifest, const std::string& prefix) {
  std::optional<Error> first_error;
  for (const TokenizerSource& source : possible_sources(manifest, prefix)) {
    try {
      Tokenizer tokenizer(source.name, source.options);
      if (tokenizer.decodes(manifest.tokenizer->digest)) return tokenizer;
      throw Error(
          ErrorKind::data,
          fmt::format("this is not the tokenizer that {} was made with, by its manifest's digest", prefix),
          source.name);
    } catch (const Error& error) {
      if (!first_error) first_error = error;
    }
  }
  if (first_error) throw Error(*first_error);
  throw Error(ErrorKind::not_found, "the manifest does not say where the tokenizer is", prefix);
}

// Files of different kinds spell the same token differently, so where the spellings differ, the texts decide.
std::optional<std::uint32_t> first_different_id(const LoadedTokenizer& one, const LoadedTokenizer& other) {
  const std::uint32_t size = std::min(one.traits().size, other.traits().size);
  for (std::uint32_t id = 0; id < size; ++id) {
    if (one.token_of(id) == other.token_of(id)) continue;
    if (one.is_special(id) && other.is_special(id)) continue;  // models rename those that were reserved
    if (text_of_id(one, id) != text_of_id(other, id)) return id;
  }
  return std::nullopt;
}

}  // namespace lmprep
