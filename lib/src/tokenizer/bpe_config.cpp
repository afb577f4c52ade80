// What the configuration files of transformers add to a model.
#include <algorithm>

#include "tokenizer/bpe_model.hpp"
#include "tokenizer/model_json.hpp"

namespace lmprep {
namespace {

/// Configurations write a token as a string, or as an object.
std::string_view content_of(JsonValue token, std::string_view name) {
  return token.is_object() ? Members(token, name).require<std::string_view>("content")
                           : typed<std::string_view>(token, name);
}

void refuse_unless_gpt2(Members& config) {
  constexpr std::string_view kAdvice =
      " beside a vocabulary and merges; save the tokenizer as a tokenizer.json";
  const std::string_view type = config.take<std::string_view>("tokenizer_class").value_or("GPT2Tokenizer");
  if (!type.starts_with("GPT2Tokenizer")) refuse_feature("the tokenizer class " + excerpt(type), kAdvice);
  for (const std::string_view key : {"add_prefix_space", "add_bos_token", "add_eos_token"}) {
    if (config.flag(key)) refuse_feature(excerpt(key), kAdvice);
  }
}

// transformers would add these to the tokenizer, and then find them in texts.
void refuse_unlisted_tokens(Members& config, const BpeModel& model) {
  const auto check = [&](JsonValue token, std::string_view key) {
    const std::string_view content = content_of(token, key);
    if (std::ranges::find(model.added_tokens, content, &AddedToken::content) != model.added_tokens.end())
      return;
    refuse_model(
        fmt::format("'{}' names {}, which is not among the tokenizer's added tokens; save the tokenizer "
                    "as a tokenizer.json that lists it",
                    key, excerpt(content)));
  };
  if (const auto tokens = config.take<JsonObject>("added_tokens_decoder")) {
    for (const auto entry : *tokens) check(entry.value, "added_tokens_decoder");
  }
  if (const auto tokens = config.take<JsonArray>("additional_special_tokens")) {
    for (const JsonValue token : *tokens) check(token, "additional_special_tokens");
  }
}

}  // namespace

void apply_config(const ModelFile& file, bool assumed_gpt2, BpeModel& model) {
  read_json(file, [&](JsonValue root) {
    Members config(root, "the configuration");
    if (assumed_gpt2) refuse_unless_gpt2(config);
    if (config.flag("split_special_tokens")) refuse_feature("'split_special_tokens'");
    refuse_unlisted_tokens(config, model);
    const auto token = config.take("eos_token");
    if (!token) return;
    model.end_token = content_of(*token, "eos_token");
    if (!model.id_of(model.end_token))
      refuse_model(fmt::format("'eos_token' is {}, which the tokenizer lacks", excerpt(model.end_token)));
  });
}

}  // namespace lmprep
