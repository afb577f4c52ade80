// Hugging Face's tokenizer.json, but for its model.
#include <map>
#include <set>

#include "text/unicode.hpp"
#include "tokenizer/files/readers.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

/// The Whitespace pre-tokenizer. Its `\w` is Rust's, which also has the two joiners.
constexpr std::string_view kWordsOrSigns = R"([\w\x{200C}\x{200D}]+|[^\w\x{200C}\x{200D}\s]+)";

// Hugging Face numbers these itself, whatever the file says.
void read_added_tokens(JsonArray entries, Blueprint& blueprint) {
  std::set<std::string_view> contents;
  std::uint32_t next_id = next_added_id(blueprint);
  bool has_warned = false;
  for (const JsonValue entry : entries) {
    Members members(entry, "an added token");
    const auto content = members.require<std::string_view>("content");
    const std::uint32_t stated_id = read_token_id(members.require("id"), content);
    AddedToken token{.content = std::string(content),
                     .special = members.flag("special"),
                     .normalized = members.flag("normalized"),
                     .takes_spaces_before = members.flag("lstrip"),
                     .takes_spaces_after = members.flag("rstrip"),
                     .single_word = members.flag("single_word")};
    members.finish();
    if (content.empty()) continue;
    const auto listed = blueprint.tokens->find(content);
    token.id = listed ? *listed : next_id++;
    if (!contents.insert(content).second ||
        (!listed && (blueprint.tokens->has(token.id) || token.id >= kMostTokens)))
      refuse_model(
          fmt::format("the added token {} is listed twice, or its id is not free", excerpt(content)));
    if (token.id != stated_id && !std::exchange(has_warned, true)) {
      blueprint.traits.warnings.push_back(
          {fmt::format("the added token {} gets the id {}, as in Hugging Face's libraries, and not the {} "
                       "that the file states",
                       excerpt(content), token.id, stated_id)});
    }
    blueprint.added_tokens.push_back(std::move(token));
  }
}

/// Calls `read` with the type and the members of each step in a component, which may be a Sequence.
template <class Read>
void for_each_step(JsonValue component, std::string_view name, std::string_view list, const Read& read) {
  Members members(component, name);
  const auto type = members.require<std::string_view>("type");
  if (type == "Sequence") {
    for (const JsonValue step : members.require<JsonArray>(list)) for_each_step(step, name, list, read);
  } else if (!read(type, members)) {
    refuse_feature(fmt::format("{} {}", name, excerpt(type)));
  }
  members.finish({"trim_offsets"});
}

std::string require_string(Members& members, std::string_view key) {
  return std::string(members.require<std::string_view>(key));
}

std::string require_char(Members& members, std::string_view key) {
  std::string text = require_string(members, key);
  if (text.empty() || size_of_char(text[0]) != text.size())
    refuse_model(fmt::format("'{}' must be one character", key));
  return text;
}

SharedNormalizer read_replace(Members& members) {
  Members pattern(members.require("pattern"), "a pattern");
  const std::string content = require_string(members, "content");
  if (const auto regex = pattern.take<std::string_view>("Regex"))
    return make_pattern_replacer(*regex, content);
  return make_string_replacer(require_string(pattern, "String"), content);
}

/// Null if the type is not one of these.
SharedNormalizer read_simple_normalizer(std::string_view type, Members& members) {
  if (type == "NFC") return make_unicode_normalizer(Normalization::nfc);
  if (type == "NFD") return make_unicode_normalizer(Normalization::nfd);
  if (type == "NFKC") return make_unicode_normalizer(Normalization::nfkc);
  if (type == "NFKD") return make_unicode_normalizer(Normalization::nfkd);
  if (type == "Lowercase") return make_lower_caser();
  if (type == "StripAccents") return make_accent_stripper();
  if (type == "Nmt") return make_nmt_cleaner();
  if (type == "Strip") return make_stripper(members.flag("strip_left"), members.flag("strip_right"));
  if (type == "Prepend") return make_prepender(require_string(members, "prepend"));
  if (type == "Replace") return read_replace(members);
  if (type != "Precompiled") return nullptr;
  std::string char_map;
  if (!append_base64(members.take<std::string_view>("precompiled_charsmap").value_or(""), char_map))
    refuse_model("'precompiled_charsmap' is not Base64");
  return make_precompiled_normalizer(char_map);
}

bool has_type(JsonValue component, std::string_view type) {
  return Members(component, "a step").take<std::string_view>("type") == type;
}

void read_normalizer(JsonValue value, Blueprint& blueprint) {
  for_each_step(value, "the normalizer", "normalizers", [&](std::string_view type, Members& members) {
    if (type != "BertNormalizer") {
      blueprint.normalizers.push_back(read_simple_normalizer(type, members));
      return blueprint.normalizers.back() != nullptr;
    }
    const BertNormalization bert{.cleans = members.require<bool>("clean_text"),
                                 .spaces_chinese = members.require<bool>("handle_chinese_chars"),
                                 .strips_accents = members.take<bool>("strip_accents"),
                                 .lowers_case = members.require<bool>("lowercase")};
    std::ranges::copy(make_bert_normalizers(bert), std::back_inserter(blueprint.normalizers));
    if (has_type(value, type)) blueprint.bert_normalization = bert;
    return true;
  });
}

SplitStep::Behavior read_behavior(std::string_view name) {
  using Behavior = SplitStep::Behavior;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "Removed") return Behavior::removed;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  if (name == "Contiguous") return Behavior::contiguous;
  refuse_feature("the behavior " + excerpt(name));
}

SplitStep read_split(Members& members) {
  Members pattern(members.require("pattern"), "a pattern");
  const auto regex = pattern.take<std::string_view>("Regex");
  SplitStep step{.text = regex ? std::string(*regex) : literal_pattern(require_string(pattern, "String")),
                 .behavior = read_behavior(require_string(members, "behavior")),
                 .inverted = members.flag("invert")};
  pattern.finish();
  return step;
}

SplitStep read_metaspace(Members& members) {
  using Prepends = SplitStep::Prepends;
  SplitStep step{.kind = SplitStep::Kind::metaspace,
                 .text = require_char(members, "replacement"),
                 .splits_at_mark = members.flag("split", true)};
  const std::string_view scheme = members.take<std::string_view>("prepend_scheme").value_or("always");
  if (scheme != "always" && scheme != "first" && scheme != "never")
    refuse_feature("the prepend_scheme " + excerpt(scheme));
  if (scheme == "first") step.prepends = Prepends::first;
  if (!members.flag("add_prefix_space", true) || scheme == "never") step.prepends = Prepends::never;
  members.take("str_rep");
  return step;
}

std::optional<SplitStep> read_split_step(std::string_view type, Members& members) {
  using Behavior = SplitStep::Behavior;
  if (type == "Split") return read_split(members);
  if (type == "Metaspace") return read_metaspace(members);
  if (type == "WhitespaceSplit") return SplitStep{SplitStep::Kind::white_space};
  if (type == "BertPreTokenizer") return SplitStep{SplitStep::Kind::bert};
  if (type == "Digits")
    return SplitStep{.text = std::string(kDigitRegex) + (members.flag("individual_digits") ? "" : "+")};
  if (type == "Whitespace")
    return SplitStep{.text = std::string(kWordsOrSigns), .behavior = Behavior::removed, .inverted = true};
  if (type == "CharDelimiterSplit")
    return SplitStep{.text = literal_pattern(require_char(members, "delimiter")),
                     .behavior = Behavior::removed};
  if (type != "Punctuation") return std::nullopt;
  return SplitStep{
      .text = bert_punctuation_pattern(),
      .behavior = read_behavior(members.take<std::string_view>("behavior").value_or("Isolated"))};
}

void read_pre_tokenizer(JsonValue value, Blueprint& blueprint) {
  std::vector<SplitStep>& splits = blueprint.splits;
  for_each_step(value, "the pre-tokenizer", "pretokenizers", [&](std::string_view type, Members& members) {
    if (type != "ByteLevel") {
      const auto step = read_split_step(type, members);
      if (step) splits.push_back(*step);
      return step.has_value();
    }
    blueprint.byte_level =
        has_type(value, type) ? Blueprint::ByteLevel::alone : Blueprint::ByteLevel::in_sequence;
    if (members.require<bool>("add_prefix_space")) splits.push_back({SplitStep::Kind::prefix_space});
    if (members.flag("use_regex", true)) splits.push_back({.text = std::string(kGpt2Regex)});
    splits.push_back({SplitStep::Kind::spell_bytes});
    return true;
  });
}

void read_template(Members& members, LoadedTokenizer::Traits& traits) {
  Members specials(members.require("special_tokens"), "the template's special tokens");
  std::map<std::string_view, std::vector<std::uint32_t>> ids;
  int texts = 0;
  for (const JsonValue value : members.require<JsonArray>("single")) {
    Members item(value, "the template");
    if (const auto sequence = item.take("Sequence")) {
      texts += Members(*sequence, "the template").require<std::string_view>("id") == "A" ? 1 : 2;
      continue;
    }
    const auto name = Members(item.require("SpecialToken"), "the template").require<std::string_view>("id");
    if (!ids.contains(name)) {
      for (const JsonValue id : Members(specials.require(name), "the template").require<JsonArray>("ids"))
        ids[name].push_back(read_token_id(id, name));
    }
    std::ranges::copy(ids[name], std::back_inserter(texts == 0 ? traits.frame_before : traits.frame_after));
  }
  if (texts != 1) refuse_feature("a template that does not hold the text exactly once");
  members.take("pair");
}

void read_post_processor(JsonValue value, LoadedTokenizer::Traits& traits) {
  for_each_step(value, "the post-processor", "processors", [&](std::string_view type, Members& members) {
    for (const std::string_view about_offsets : {"add_prefix_space", "use_regex"})
      members.take(about_offsets);
    traits.trims_offsets |= members.flag("trim_offsets");
    if (type == "ByteLevel") return true;
    if (!traits.frame_before.empty() || !traits.frame_after.empty())
      refuse_feature("more than one post-processor that adds tokens");
    if (type == "TemplateProcessing") {
      read_template(members, traits);
      return true;
    }
    if (type != "RobertaProcessing" && type != "BertProcessing") return false;
    const auto id_in = [&](std::string_view key) {
      const JsonValue pair = members.require(key);
      read_pair<std::string_view, std::uint64_t>(pair, key);
      return read_token_id(pair.at(1).value_unsafe(), key);
    };
    traits.frame_before = {id_in("cls")};
    traits.frame_after = {id_in("sep")};
    return true;
  });
}

/// Empty if the type is not known.
TokenDecoders read_decoder(std::string_view type, Members& members) {
  if (type == "ByteFallback") return {make_byte_fallback_decoder()};
  if (type == "Fuse") return {make_fusing_decoder()};
  if (type == "Replace") return {make_replacing_decoder(read_replace(members))};
  if (type == "BPEDecoder") return {make_suffix_decoder(require_string(members, "suffix"))};
  if (type == "WordPiece")
    return {make_wordpiece_decoder(require_string(members, "prefix"), members.flag("cleanup"))};
  if (type == "Strip") {
    return {make_stripping_decoder(require_char(members, "content"), members.require<std::uint64_t>("start"),
                                   members.require<std::uint64_t>("stop"))};
  }
  if (type == "Metaspace") {
    const SplitStep step = read_metaspace(members);
    return {make_metaspace_decoder(step.text, step.prepends != SplitStep::Prepends::never)};
  }
  members.take("add_prefix_space");
  members.take("use_regex");
  return type == "ByteLevel" ? make_byte_level_decoders() : TokenDecoders();
}

/// A decoder that is not implemented is refused only when it is needed.
std::vector<TokenDecoder> read_decoders(std::optional<JsonValue> value) {
  if (!value) return {make_spacing_decoder()};
  std::vector<TokenDecoder> decoders;
  try {
    for_each_step(*value, "the decoder", "decoders", [&](std::string_view type, Members& members) {
      const TokenDecoders steps = read_decoder(type, members);
      decoders.insert(decoders.end(), steps.begin(), steps.end());
      return !steps.empty();
    });
  } catch (const Error& error) {
    return {{[cause = error.message().text](std::vector<std::string>&) { refuse_model(cause); }}};
  }
  if (decoders.empty()) decoders.push_back(make_fusing_decoder());  // or the tokens would count as bytes
  return decoders;
}

}  // namespace

std::uint32_t next_added_id(const Blueprint& blueprint) {
  auto next = static_cast<std::uint32_t>(blueprint.tokens->count());
  for (const AddedToken& token : blueprint.added_tokens) next = std::max(next, token.id + 1);
  return next;
}

Blueprint read_tokenizer_json(JsonValue root) {
  Blueprint blueprint;
  Members members(root, "the tokenizer");
  if (const auto version = members.take<std::string_view>("version"); version && version != "1.0")
    refuse_feature("the version " + excerpt(*version));
  const auto model = members.take("model");
  if (!model || !model->is_object())
    refuse_model(
        "this is no tokenizer.json; for a vocabulary and its merges, name the folder that holds both");
  if (const auto normalizer = members.take("normalizer")) read_normalizer(*normalizer, blueprint);
  if (const auto pre_tokenizer = members.take("pre_tokenizer")) read_pre_tokenizer(*pre_tokenizer, blueprint);

  const auto decoder = members.take("decoder");
  const bool ends_in_bytes =
      !blueprint.splits.empty() && blueprint.splits.back().kind == SplitStep::Kind::spell_bytes;
  if (read_piece_model(*model, ends_in_bytes, blueprint)) {
    blueprint.splits.pop_back();
  } else {
    blueprint.traits.kind = LoadedTokenizer::Kind::other;
    blueprint.decoders = read_decoders(decoder);
  }
  if (const auto tokens = members.take<JsonArray>("added_tokens")) read_added_tokens(*tokens, blueprint);
  if (const auto processor = members.take("post_processor"))
    read_post_processor(*processor, blueprint.traits);
  members.finish({"truncation", "padding"});  // transformers turns both off for a plain call
  return blueprint;
}

Blueprint read_json_tokenizer(const ModelFile& file) {
  Blueprint blueprint = read_json(file, [](JsonValue root) {
    const bool is_tekken = root["config"].is_object() && root["vocab"].is_array();
    return is_tekken ? read_tekken(root) : read_tokenizer_json(root);
  });
  for (Message& warning : blueprint.traits.warnings) warning.path = file.path;
  return blueprint;
}

}  // namespace lmprep
