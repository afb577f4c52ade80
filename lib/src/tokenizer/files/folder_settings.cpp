// Applies what a folder's side files say to a blueprint, by the rules of AutoTokenizer.
#include <set>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/strings.hpp"
#include "tokenizer/files/readers.hpp"
#include "tokenizer/files/replaced_steps.hpp"
#include "tokenizer/files/side_files.hpp"
#include "tokenizer/files/tokenizer_classes.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

/// Whether some text can hold the two so that they share a byte.
bool can_overlap(std::string_view first, std::string_view second) {
  for (int order = 0; order < 2; ++order, std::swap(first, second)) {
    for (std::size_t at = 0; at < first.size(); ++at) {
      if (second.starts_with(first.substr(at, second.size()))) return true;
    }
  }
  return false;
}

/// The delimiter of a tokenizer whose files name none, where it is beyond doubt.
std::optional<std::uint32_t> evident_delimiter(const Blueprint& blueprint) {
  const std::vector<std::uint32_t>& after = blueprint.traits.frame_after;
  if (after.size() == 1 && after[0] != blueprint.id_of("[SEP]")) return after[0];
  const auto& added = blueprint.added_tokens;
  if (std::ranges::count(added, true, &AddedToken::special) != 1) return std::nullopt;
  const auto special = std::ranges::find(added, true, &AddedToken::special);
  return special->content == kEndOfTextToken ? std::optional(special->id) : std::nullopt;
}

/// The same for the BOS. GPT-2's one special token is both.
std::optional<std::uint32_t> evident_bos(const Blueprint& blueprint) {
  if (blueprint.traits.frame_before.size() == 1) return blueprint.traits.frame_before[0];
  for (const AddedToken& token : blueprint.added_tokens) {
    if (token.special && std::ranges::count(kUsualBosTokens, token.content) != 0) return token.id;
  }
  return blueprint.traits.frame_after.empty() ? evident_delimiter(blueprint) : std::nullopt;
}

/// Amends one blueprint, in the order in which transformers applies the settings. Each amendment that can
/// change a text's ids is noted, and the notes go into the digest.
class FolderResolver {
 public:
  FolderResolver(const FolderSettings& settings, MainFile main_file, Blueprint& blueprint)
      : settings_(settings),
        is_bare_(main_file != MainFile::tokenizer_json),
        blueprint_(blueprint),
        traits_(blueprint.traits),
        class_(settings.class_name.empty() ? tokenizer_class_for(settings.model_type)
                                           : tokenizer_class_named(settings.class_name)),
        next_id_(next_added_id(blueprint)) {
    std::ranges::copy(settings.warnings, std::back_inserter(traits_.warnings));
    if (is_bare_) choose_pipeline(main_file);
    for (const AddedToken& token : blueprint.added_tokens) places_.emplace(token.content, places_.size());
  }

  void resolve() {
    const auto plain_delimiter =
        settings_.plain_eos.empty() ? evident_delimiter(blueprint_) : blueprint_.id_of(settings_.plain_eos);
    add_tokens();
    if (is_bare_) follow_pipeline();
    resolve_prefix_space();
    resolve_bert_normalization();
    if (!is_bare_) warn_of_other_frames();
    if (settings_.flag("split_special_tokens") == true) {
      traits_.finds_special_tokens = false;
      note("split special tokens");
    }
    traits_.begin_of_text = id_of_role("bos_token");
    if (!traits_.begin_of_text && !settings_.named_tokens.contains("bos_token"))
      traits_.begin_of_text = evident_bos(blueprint_);
    traits_.end_of_document = id_of_role("eos_token") ? id_of_role("eos_token") : plain_delimiter;
    if (plain_delimiter && traits_.end_of_document != plain_delimiter)
      note(fmt::format("end {}", *traits_.end_of_document));
    if (!changes_.empty()) traits_.digest = hash_block(changes_, traits_.digest);
    if (is_bare_) return;
    resolve_leading_mark(settings_, blueprint_);
    resolve_mistrals_pattern(settings_, blueprint_);
  }

 private:
  using Pipeline = TokenizerClass::Pipeline;

  void note(std::string_view change) { changes_.append(change).append(1, '\0'); }
  void warn(std::string text) { traits_.warnings.push_back({std::move(text), settings_.path}); }
  bool has_pipeline(Pipeline pipeline) const { return class_ != nullptr && class_->pipeline == pipeline; }

  void choose_pipeline(MainFile main_file) {
    const bool is_word_list = main_file == MainFile::word_list;
    if (class_ != nullptr && class_->pipeline != Pipeline::none &&
        has_pipeline(Pipeline::bert) == is_word_list)
      return;
    if (!settings_.class_name.empty()) {
      refuse_feature(
          "the tokenizer class " + excerpt(settings_.class_name),
          " without a tokenizer.json; load the folder in transformers, and save it with save_pretrained");
    }
    class_ = is_word_list ? tokenizer_class_for("bert") : nullptr;
    if (settings_.model_type.empty()) return;
    traits_.conflict = {
        fmt::format(
            "lmprep does not know what the model type {} makes of a bare vocabulary; load the folder in "
            "transformers and save it with save_pretrained, or if it is {}, set \"tokenizer_class\": "
            "\"{}\" in tokenizer_config.json",
            excerpt(settings_.model_type), is_word_list ? "BERT's" : "GPT-2's",
            is_word_list ? "BertTokenizer" : "GPT2Tokenizer"),
        settings_.path};
  }

  AddedToken token_of_role(std::string_view role) const {
    if (const auto named = settings_.named_tokens.find(role); named != settings_.named_tokens.end())
      return named->second;
    if (class_ == nullptr) return {};
    const auto index = static_cast<std::size_t>(std::ranges::find(kTokenRoles, role) - kTokenRoles.begin());
    const std::string content = split_at(class_->default_tokens, ' ')[index];
    return {.content = content == "-" ? "" : content, .special = true};
  }

  std::optional<std::uint32_t> id_of_role(std::string_view role) const {
    const std::string content = token_of_role(role).content;
    return content.empty() ? std::nullopt : blueprint_.id_of(content);
  }

  void add_tokens() {
    std::vector<AddedToken> specials;
    for (const std::string_view role : kTokenRoles) {
      specials.push_back(token_of_role(role));
      if (!specials.back().content.empty()) blueprint_.roles[std::string(role)] = specials.back().content;
      if (role == "mask_token" && specials.back().content == "<mask>" && has_pipeline(Pipeline::roberta))
        specials.back().takes_spaces_before = true;
    }
    std::ranges::copy(settings_.other_tokens, std::back_inserter(specials));
    std::set<std::string_view> special_contents;
    for (const AddedToken& token : specials) special_contents.insert(token.content);
    if (is_bare_ && class_ != nullptr && !special_contents.contains(kEndOfTextToken)) forget_gpt2s_token();

    for (AddedToken token : settings_.listed_tokens) {
      if (special_contents.contains(token.content)) {
        token.special = true;
        token.normalized = token.normalized && settings_.listed_tokens_overrule;
      }
      if (!add_token(token) && settings_.listed_tokens_overrule) overrule_flags(token);
    }
    for (const AddedToken& token : specials) add_token(token);
    const auto disputed = std::ranges::find_if(settings_.disputed_tokens, [&](const AddedToken& token) {
      return !token.content.empty() && !places_.contains(token.content);
    });
    if (disputed == settings_.disputed_tokens.end()) return;
    warn(fmt::format(
        "transformers 5 would add the special token {}, and transformers 4 would not; it is ordinary "
        "text here, unless you list it in 'additional_special_tokens'",
        excerpt(disputed->content)));
  }

  /// A bare vocabulary was read as GPT-2's. RoBERTa's holds `<|endoftext|>` too, but as no special token.
  void forget_gpt2s_token() {
    if (blueprint_.added_tokens.empty()) return;
    blueprint_.added_tokens.clear();
    places_.clear();
    note("no end of text");
  }

  /// Returns false if it is there already.
  bool add_token(AddedToken token) {
    if (token.content.empty()) return true;
    if (!places_.emplace(token.content, blueprint_.added_tokens.size()).second) return false;
    const auto listed = blueprint_.tokens->find(token.content);
    token.id = listed ? *listed : next_id_++;
    if (!listed && (blueprint_.tokens->has(token.id) || token.id >= kMostTokens))
      refuse_model(fmt::format("the token {} would get the id {}, which is not free", excerpt(token.content),
                               token.id));
    note_token(token);
    blueprint_.added_tokens.push_back(std::move(token));
    return true;
  }

  void note_token(const AddedToken& token) {
    note(fmt::format("{} {} {:d}{:d}{:d}{:d}{:d}", token.content, token.id, token.special, token.normalized,
                     token.takes_spaces_before, token.takes_spaces_after, token.single_word));
  }

  void overrule_flags(AddedToken wanted) {
    AddedToken& token = blueprint_.added_tokens[places_.at(wanted.content)];
    wanted.id = token.id;
    wanted.special = wanted.special || token.special;
    if (has_pipeline(Pipeline::roberta) && token.content == "<mask>" && token.takes_spaces_before &&
        !wanted.takes_spaces_before) {
      return warn(
          "'added_tokens_decoder' turns 'lstrip' off for '<mask>', which only transformers 5 obeys; as in "
          "transformers 4, the token takes the spaces before it");
    }
    if (wanted.normalized != token.normalized && !round_of_search_matters(token))
      token.normalized = wanted.normalized;
    if (wanted == token) return;
    token = wanted;
    note_token(token);
  }

  /// Whether it could change a text's ids that the token is sought after normalization, and not before.
  bool round_of_search_matters(const AddedToken& token) const {
    return !blueprint_.normalizers.empty() ||
           std::ranges::any_of(blueprint_.added_tokens, [&](const AddedToken& other) {
             return &other != &token && can_overlap(token.content, other.content);
           });
  }

  void follow_pipeline() {
    std::vector<std::string_view> frame_roles;
    if (has_pipeline(Pipeline::roberta) || has_pipeline(Pipeline::bert)) {
      frame_roles = {"cls_token", "sep_token"};
    } else if (has_pipeline(Pipeline::qwen2)) {
      blueprint_.normalizers = {make_unicode_normalizer(Normalization::nfc)};
      blueprint_.splits = {{.text = std::string(kCl100kSingleDigitsRegex)}};
      blueprint_.byte_level = Blueprint::ByteLevel::in_sequence;
      note("qwen2");
    } else if (settings_.flag("add_bos_token") == true) {
      frame_roles = {"bos_token"};
    }
    for (const std::string_view role : frame_roles) {
      const auto id = id_of_role(role);
      if (!id) refuse_model(fmt::format("the tokenizer's class needs a '{}'", role));
      std::vector<std::uint32_t>& frame = role == "sep_token" ? traits_.frame_after : traits_.frame_before;
      frame.push_back(*id);
      note(fmt::format("{} {}", role, *id));
    }
    if (settings_.flag("add_eos_token") == true && traits_.frame_after.empty())
      warn(
          "'add_eos_token' is set, which only transformers 5 obeys here; as in transformers 4, no EOS is "
          "added");
  }

  void resolve_prefix_space() {
    if (blueprint_.byte_level == Blueprint::ByteLevel::absent) return;
    const bool has_class = class_ != nullptr || !settings_.class_name.empty();
    const auto stated = settings_.flag("add_prefix_space");
    std::vector<SplitStep>& splits = blueprint_.splits;
    const bool adds = std::ranges::count(splits, SplitStep::Kind::prefix_space, &SplitStep::kind) != 0;
    if (stated.value_or(false) == adds || (!stated && !has_class)) return;
    const bool is_alone = blueprint_.byte_level == Blueprint::ByteLevel::alone;
    const bool is_generic = is_generic_tokenizer_class(settings_.class_name);
    if (is_generic && !is_alone) return;
    if (!is_alone || (class_ == nullptr && !is_bare_)) return warn(disputed_prefix_space(adds));
    if (adds) {
      splits.erase(splits.begin());
    } else {
      splits.insert(splits.begin(), {SplitStep::Kind::prefix_space});
    }
    note(fmt::format("prefix space {}", !adds));
  }

  void resolve_bert_normalization() {
    if (!blueprint_.bert_normalization || !has_pipeline(Pipeline::bert)) return;
    const BertNormalization wanted{.cleans = blueprint_.bert_normalization->cleans,
                                   .spaces_chinese = settings_.flag("tokenize_chinese_chars").value_or(true),
                                   .strips_accents = settings_.flag("strip_accents"),
                                   .lowers_case = settings_.flag("do_lower_case").value_or(true)};
    if (wanted == blueprint_.bert_normalization) return;
    blueprint_.normalizers = make_bert_normalizers(wanted);
    note(fmt::format("bert {} {} {}", wanted.spaces_chinese,
                     wanted.strips_accents.value_or(wanted.lowers_case), wanted.lowers_case));
  }

  void warn_of_other_frames() {
    if (settings_.names_language_or_task && class_ == tokenizer_class_for("whisper"))
      warn(
          "transformers 5 puts the configuration's 'language' and 'task' before each text; as in "
          "transformers 4, they are left out");
    if (class_ == nullptr || class_->framing == TokenizerClass::Framing::ignores_keys) return;
    const auto compare = [&](std::string_view role, bool by_default, std::string_view name,
                             const std::vector<std::uint32_t>& frame) {
      const std::string key = fmt::format("add_{}", role);
      const auto id = settings_.flag(key).value_or(by_default) ? id_of_role(role) : std::nullopt;
      if (frame == (id ? std::vector{*id} : std::vector<std::uint32_t>{})) return;
      warn(
          fmt::format("by '{}', transformers 4 gives each text {} {}; lmprep follows the post-processor of "
                      "tokenizer.json, as transformers 5 does, which adds {}",
                      key, id ? "its" : "no", name,
                      frame.empty() ? "none"
                      : id          ? "another"
                                    : "one"));
    };
    compare("bos_token", class_->framing == TokenizerClass::Framing::adds_bos_by_default, "BOS",
            traits_.frame_before);
    compare("eos_token", false, "EOS", traits_.frame_after);
  }

  const FolderSettings& settings_;
  bool is_bare_;
  Blueprint& blueprint_;
  LoadedTokenizer::Traits& traits_;
  const TokenizerClass* class_;
  std::uint32_t next_id_;
  /// Of the added tokens, by content.
  std::unordered_map<std::string, std::size_t> places_;
  /// All that makes the ids differ from those of the main file alone.
  std::string changes_;
};

}  // namespace

void apply_folder_settings(const FolderSettings& settings, MainFile main_file, Blueprint& blueprint) {
  blaming_file(settings.path, [&] { FolderResolver(settings, main_file, blueprint).resolve(); });
}

}  // namespace lmprep
