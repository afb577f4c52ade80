#include "dataset/recorded_tokenizer.hpp"

#include <fmt/core.h>

namespace lmprep {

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

std::pair<std::string, TokenizerOptions> recorded_tokenizer(const Manifest& manifest) {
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

Tokenizer open_recorded_tokenizer(const Manifest& manifest, const std::string& prefix) {
  const auto [name, options] = recorded_tokenizer(manifest);
  if (name.empty())
    throw Error(ErrorKind::not_found, "the manifest does not say where the tokenizer is", prefix);
  Tokenizer tokenizer(name, options);
  if (tokenizer.decodes(manifest.tokenizer->digest)) return tokenizer;
  throw Error(
      ErrorKind::data,
      fmt::format("this is not the tokenizer that {} was made with, by its manifest's digest", prefix), name);
}

}  // namespace lmprep
