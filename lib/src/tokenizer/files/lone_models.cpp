#include "tokenizer/files/lone_models.hpp"

#include <set>

#include "io/path.hpp"
#include "tokenizer/files/model_json.hpp"
#include "tokenizer/files/tokenizer_classes.hpp"

namespace lmprep {
namespace {

std::optional<std::uint32_t> named_id(const FolderSettings& settings, const Blueprint& blueprint,
                                      std::string_view role) {
  const auto named = settings.named_tokens.find(role);
  if (named == settings.named_tokens.end() || named->second.content.empty()) return std::nullopt;
  return blueprint.id_of(named->second.content);
}

/// Unlike the file's own library, transformers finds special tokens in a text.
void find_special_tokens_too(const FolderSettings& settings, LoadedTokenizer::Traits& traits) {
  if (settings.flag("split_special_tokens") == true) return;
  traits.finds_special_tokens = true;
  traits.note_correction("finds special tokens");
}

/// Each has the id that its file states. Unlike in a tokenizer.json, there may be gaps between them.
void add_listed_tokens(const FolderSettings& settings, Blueprint& blueprint) {
  std::set<std::uint32_t> ids;
  for (AddedToken token : settings.listed_tokens) {
    if (token.content.empty() || blueprint.tokens->token(token.id) == token.content) continue;
    const bool is_free = token.id < kMostTokens && !blueprint.tokens->has(token.id);
    if (!is_free || !ids.insert(token.id).second) {
      blueprint.traits.conflict = {
          fmt::format("the token {} has the id {}, which is not free beside this rank file; name the special "
                      "tokens with --tiktoken-special-tokens",
                      excerpt(token.content), token.id),
          settings.path};
      return;
    }
    blueprint.traits.note_correction(fmt::format("{} {} {:d}{:d}{:d}{:d}", token.content, token.id,
                                                 token.special, token.takes_spaces_before,
                                                 token.takes_spaces_after, token.single_word));
    blueprint.added_tokens.push_back(std::move(token));
  }
  if (!blueprint.added_tokens.empty()) find_special_tokens_too(settings, blueprint.traits);
}

/// Empty if the settings show no difference but in the BOS and EOS around a text.
std::string difference_from_library(const FolderSettings& settings, const Blueprint& blueprint) {
  if (renumbers_sentencepiece_model(settings.class_or_model_type()))
    return fmt::format("the tokenizer of {} gives other ids than", excerpt(settings.class_or_model_type()));
  std::vector<AddedToken> tokens = settings.listed_tokens;
  tokens.insert(tokens.end(), settings.other_tokens.begin(), settings.other_tokens.end());
  for (const AddedToken& token : tokens) {
    if (!token.content.empty() && !blueprint.id_of(token.content))
      return fmt::format("the model has the token {}, which is not in", excerpt(token.content));
  }
  return "";
}

/// By default, Llama's class marks spaces as SentencePiece does. With these two settings, both versions of
/// transformers use Metaspace instead, which puts no mark after a special token or before a space.
void resolve_llamas_marks(const FolderSettings& settings, Blueprint& blueprint) {
  if (tokenizer_class_named(settings.class_name) != tokenizer_class_named("Llama")) return;
  const bool adds_mark = settings.flag("add_prefix_space").value_or(true);
  if (adds_mark && settings.flag("legacy").value_or(true)) return;
  blueprint.normalizers.clear();
  blueprint.splits = {{.kind = SplitStep::Kind::metaspace,
                       .text = std::string(kSpaceMark),
                       .prepends = adds_mark ? SplitStep::Prepends::first : SplitStep::Prepends::never,
                       .splits_at_mark = false}};
  blueprint.traits.note_correction(fmt::format("leading mark {}", adds_mark));
}

}  // namespace

void warn_of_unused_settings(const FolderSettings& settings, const std::string& path,
                             LoadedTokenizer::Traits& traits) {
  const std::string& kind = settings.class_or_model_type();
  const bool adds_tokens = !settings.listed_tokens.empty() || !settings.named_tokens.empty() ||
                           settings.flag("add_bos_token") == true || settings.flag("add_eos_token") == true;
  if (kind.empty() && !adds_tokens) return;
  traits.warnings.push_back(
      {fmt::format("texts are split as this file's own library splits them; by the {} beside it, "
                   "transformers{} may give other ids, or another BOS or EOS; for those, save the folder "
                   "with save_pretrained, which writes a tokenizer.json",
                   file_name_of(settings.path), kind.empty() ? "" : fmt::format(" (for {})", excerpt(kind))),
       path});
}

void apply_settings_to_ranks(const FolderSettings& settings, const std::string& path, Blueprint& blueprint) {
  LoadedTokenizer::Traits& traits = blueprint.traits;
  if (blueprint.added_tokens.empty()) add_listed_tokens(settings, blueprint);
  if (!traits.begin_of_text) traits.begin_of_text = named_id(settings, blueprint, "bos_token");
  if (!traits.end_of_document) traits.end_of_document = named_id(settings, blueprint, "eos_token");
  // The class of such a folder is code that comes with the model, so what else it does is not known.
  warn_of_unused_settings(settings, path, traits);
}

void apply_settings_to_sentencepiece(const FolderSettings& settings, const std::string& path,
                                     Blueprint& blueprint) {
  LoadedTokenizer::Traits& traits = blueprint.traits;
  warn_of_unused_settings(settings, path, traits);
  if (const std::string difference = difference_from_library(settings, blueprint); !difference.empty()) {
    traits.conflict = {
        fmt::format("{} {}; load the folder in transformers and save it with save_pretrained, which writes a "
                    "tokenizer.json, or name that .model file itself for SentencePiece's ids",
                    difference, file_name_of(path)),
        settings.path};
    return;
  }
  if (!settings.class_or_model_type().empty()) find_special_tokens_too(settings, traits);
  resolve_llamas_marks(settings, blueprint);
  if (const auto bos = named_id(settings, blueprint, "bos_token")) traits.begin_of_text = bos;
  const auto eos = named_id(settings, blueprint, "eos_token");
  if (eos && eos != traits.end_of_document) {
    traits.end_of_document = eos;
    traits.note_correction(fmt::format("end {}", *eos));
  }
  if (settings.flag("add_bos_token") == true && traits.begin_of_text) {
    traits.frame_before = {*traits.begin_of_text};
    traits.note_correction(fmt::format("before {}", *traits.begin_of_text));
  }
  if (settings.flag("add_eos_token") == true && traits.end_of_document) {
    traits.frame_after = {*traits.end_of_document};
    traits.note_correction(fmt::format("after {}", *traits.end_of_document));
  }
}

}  // namespace lmprep
