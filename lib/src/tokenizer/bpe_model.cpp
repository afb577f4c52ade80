#include "tokenizer/bpe_model.hpp"

#include <fmt/core.h>

#include <map>

#include "base/utf8.hpp"
#include "text/separators.hpp"
#include "tokenizer/model_json.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace lmprep {
namespace {

std::uint32_t read_id(JsonValue value, std::string_view token) {
  const auto id = typed<std::uint64_t>(value, token);
  if (id >= kMostTokens)
    refuse_model(fmt::format("the id of {} is past the limit of 2,097,150", excerpt(token)));
  return static_cast<std::uint32_t>(id);
}

TokenList read_vocabulary(JsonValue value) {
  const auto entries = typed<JsonObject>(value, "vocab");
  TokenList tokens(entries.size());
  for (const auto entry : entries) {
    if (!tokens.add(entry.key, read_id(entry.value, entry.key)))
      refuse_model(fmt::format("the token {} is empty, or it or its id is listed twice", excerpt(entry.key)));
  }
  return tokens;
}

void add_merge(std::string_view left, std::string_view right, BpeModel& model) {
  const auto id_of = [&](std::string_view token) {
    if (const auto id = model.tokens.find(token)) return *id;
    refuse_model(fmt::format("a merge needs {}, which is not in the vocabulary", excerpt(token)));
  };
  if (model.merges.size() == kMostTokens) refuse_model("there are more merges than the limit of 2,097,151");
  model.merges.push_back({id_of(left), id_of(right), id_of(std::string(left).append(right))});
}

void add_merge(std::string_view pair, BpeModel& model) {
  const std::size_t space = pair.find(' ');
  if (space == std::string_view::npos || space != pair.rfind(' '))
    refuse_model(fmt::format("the merge {} is not two tokens with a space between", excerpt(pair)));
  add_merge(pair.substr(0, space), pair.substr(space + 1), model);
}

template <class First, class Second>
std::pair<First, Second> read_pair(JsonValue value, std::string_view name) {
  const auto pair = typed<JsonArray>(value, name);
  if (pair.size() != 2) refuse_model(fmt::format("'{}' needs a pair", name));
  return {typed<First>(pair.at(0).value_unsafe(), name), typed<Second>(pair.at(1).value_unsafe(), name)};
}

void read_bpe(Members members, BpeModel& model) {
  constexpr std::string_view kAdvice = "; if the tokenizer comes with a SentencePiece .model file, name that";
  const auto merges = members.take<JsonArray>("merges");
  const std::string_view type =
      members.take<std::string_view>("type").value_or(merges ? "BPE" : "without merges");
  if (type != "BPE" || !merges) refuse_feature("the model " + excerpt(type), kAdvice);
  if (members.flag("byte_fallback")) refuse_feature("'byte_fallback'", kAdvice);
  if (members.take<double>("dropout").value_or(0) != 0) refuse_feature("'dropout'");
  for (const std::string_view affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!members.take<std::string_view>(affix).value_or("").empty()) refuse_feature(excerpt(affix));
  }
  model.tokens = read_vocabulary(members.require("vocab"));
  for (const JsonValue merge : *merges) {
    if (merge.is_string()) {
      add_merge(typed<std::string_view>(merge, "merges"), model);
    } else {
      const auto pair = read_pair<std::string_view, std::string_view>(merge, "merges");
      add_merge(pair.first, pair.second, model);
    }
  }
  if (const auto unknown = members.take<std::string_view>("unk_token"); unknown && !unknown->empty()) {
    model.unknown = model.tokens.find(*unknown);
    if (!model.unknown) refuse_model("'unk_token' is not in the vocabulary");
  }
  model.fuses_unknown = members.flag("fuse_unk");
  model.ignores_merges = members.flag("ignore_merges");
  members.finish();
}

// Hugging Face numbers these itself, whatever the file says. Where the two differ, neither is safe.
void read_added_tokens(JsonArray entries, BpeModel& model) {
  std::map<std::string_view, std::uint32_t> ids;
  auto next_id = static_cast<std::uint32_t>(model.tokens.count());
  for (const JsonValue entry : entries) {
    Members members(entry, "an added token");
    const auto content = members.require<std::string_view>("content");
    const AddedToken token{std::string(content),    read_id(members.require("id"), content),
                           members.flag("special"), members.flag("normalized"),
                           members.flag("lstrip"),  members.flag("rstrip")};
    if (members.flag("single_word")) refuse_feature("'single_word' in the added token " + excerpt(content));
    members.finish();
    const auto listed = model.tokens.find(content);
    const bool fits =
        listed ? token.id == *listed : token.id == next_id++ && model.tokens.token(token.id).empty();
    if (content.empty() || !fits || !ids.emplace(content, token.id).second) {
      refuse_model(
          fmt::format("the added token {} is empty or listed twice, or its id does not follow from the "
                      "vocabulary",
                      excerpt(content)));
    }
    model.added_tokens.push_back(token);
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

void read_normalizer(JsonValue value, BpeModel& model) {
  static const std::map<std::string_view, Normalization> forms = {{"NFC", Normalization::nfc},
                                                                  {"NFD", Normalization::nfd},
                                                                  {"NFKC", Normalization::nfkc},
                                                                  {"NFKD", Normalization::nfkd}};
  for_each_step(value, "the normalizer", "normalizers", [&](std::string_view type, Members& /*members*/) {
    if (forms.contains(type)) model.normalizations.push_back(forms.at(type));
    return forms.contains(type);
  });
}

SplitStep read_split(Members& members) {
  Members pattern(members.require("pattern"), "a pattern");
  const auto regex = pattern.take<std::string_view>("Regex");
  SplitStep step{regex ? std::string(*regex) : literal_pattern(pattern.require<std::string_view>("String"))};
  pattern.finish();
  const auto behavior = members.require<std::string_view>("behavior");
  const bool inverted = members.flag("invert");
  if (behavior == "Removed") {
    step.removes = inverted ? PieceRegex::Removes::gaps : PieceRegex::Removes::matches;
  } else if (behavior != "Isolated") {
    refuse_feature("the Split behavior " + excerpt(behavior));
  }
  return step;
}

void read_pre_tokenizer(std::optional<JsonValue> value, BpeModel& model) {
  bool byte_level = false;
  const auto read_step = [&](std::string_view type, Members& members) {
    if (byte_level) refuse_feature(fmt::format("the pre-tokenizer {} after ByteLevel", excerpt(type)));
    if (type == "Split") {
      model.splits.push_back(read_split(members));
    } else if (type == "Digits") {
      model.splits.push_back({std::string(kDigitRegex) + (members.flag("individual_digits") ? "" : "+")});
    } else if (type == "ByteLevel") {
      byte_level = true;
      model.adds_prefix_space = members.require<bool>("add_prefix_space");
      if (model.adds_prefix_space && !model.splits.empty())
        refuse_feature("'add_prefix_space' after another pre-tokenizer");
      if (members.flag("use_regex", true)) model.splits.push_back({std::string(kGpt2Regex)});
    }
    return type == "Split" || type == "Digits" || byte_level;
  };
  if (value) for_each_step(*value, "the pre-tokenizer", "pretokenizers", read_step);
  if (!byte_level) refuse_feature("a BPE without the ByteLevel pre-tokenizer");
}

void read_template(Members& members, BpeModel& model) {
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
        ids[name].push_back(read_id(id, name));
    }
    std::ranges::copy(ids[name], std::back_inserter(texts == 0 ? model.frame_before : model.frame_after));
  }
  if (texts != 1) refuse_feature("a template that does not hold the text exactly once");
  members.take("pair");
}

void read_post_processor(JsonValue value, BpeModel& model) {
  for_each_step(value, "the post-processor", "processors", [&](std::string_view type, Members& members) {
    for (const std::string_view about_offsets : {"add_prefix_space", "use_regex"})
      members.take(about_offsets);
    if (type == "ByteLevel") return true;
    if (!model.frame_before.empty() || !model.frame_after.empty())
      refuse_feature("more than one post-processor that adds tokens");
    if (type == "TemplateProcessing") return read_template(members, model), true;
    if (type != "RobertaProcessing" && type != "BertProcessing") return false;
    const auto id_in = [&](std::string_view key) {
      const JsonValue pair = members.require(key);
      read_pair<std::string_view, std::uint64_t>(pair, key);
      return read_id(pair.at(1).value_unsafe(), key);
    };
    model.frame_before = {id_in("cls")};
    model.frame_after = {id_in("sep")};
    return true;
  });
}

}  // namespace

std::optional<std::uint32_t> BpeModel::id_of(std::string_view token) const {
  const auto added = std::ranges::find(added_tokens, token, &AddedToken::content);
  return added != added_tokens.end() ? added->id : tokens.find(token);
}

BpeModel parse_tokenizer_json(const ModelFile& file) {
  BpeModel model;
  read_json(file, [&](JsonValue root) {
    Members members(root, "the tokenizer");
    if (const auto version = members.take<std::string_view>("version"); version && version != "1.0")
      refuse_feature("the version " + excerpt(*version));
    const auto bpe = members.take("model");
    if (!bpe || !bpe->is_object())
      refuse_model(
          "this is no tokenizer.json; for a vocabulary and its merges, name the folder that holds both");
    read_bpe(Members(*bpe, "the model"), model);
    if (const auto tokens = members.take<JsonArray>("added_tokens")) read_added_tokens(*tokens, model);
    if (const auto normalizer = members.take("normalizer")) read_normalizer(*normalizer, model);
    read_pre_tokenizer(members.take("pre_tokenizer"), model);
    if (const auto processor = members.take("post_processor")) read_post_processor(*processor, model);
    members.finish({"decoder"});
  });
  return model;
}

BpeModel parse_vocabulary_and_merges(const ModelFile& vocabulary, const ModelFile& merges) {
  BpeModel model;
  read_json(vocabulary, [&](JsonValue root) { model.tokens = read_vocabulary(root); });
  std::string_view rest = merges.content;
  for (std::uint64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    try {
      if (!line.starts_with("#version") && !line.empty()) add_merge(line, model);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, merges.path, number);
    }
  }
  model.splits = {{std::string(kGpt2Regex)}};
  if (const auto id = model.tokens.find(kEndOfTextToken))
    model.added_tokens.push_back({std::string(kEndOfTextToken), *id, true});
  return model;
}

}  // namespace lmprep
