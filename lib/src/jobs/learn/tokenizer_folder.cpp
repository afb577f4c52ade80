#include "jobs/learn/tokenizer_folder.hpp"

#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "io/os.hpp"
#include "io/path.hpp"
#include "text/json_string.hpp"
#include "tokenizer/files/readers.hpp"

namespace lmprep {
namespace {

using FolderJson = nlohmann::ordered_json;

const AddedToken* find_special(const TokenizerOutline& outline, std::string_view content) {
  const auto found = std::ranges::find(outline.special_tokens, content, &AddedToken::content);
  return found != outline.special_tokens.end() ? &*found : nullptr;
}

void add_special(AddedToken token, TokenizerOutline& outline) {
  token.id = static_cast<std::uint32_t>(outline.special_tokens.size());
  outline.special_tokens.push_back(std::move(token));
}

/// Gives a token the role that its spelling has by custom, unless another has that.
void assume_role(const std::string& content, TokenizerOutline& outline) {
  constexpr std::array<std::pair<const char*, const char*>, 7> kCustoms = {{
      {"eos_token", "<|endoftext|> <|end_of_text|> </s> <eos> <|eos|> [EOS]"},
      {"bos_token", "<|startoftext|> <|begin_of_text|> <s> <bos> <|bos|> [BOS]"},
      {"pad_token", "<pad> <|pad|> <|padding|> [PAD]"},
      {"unk_token", "<unk> <|unk|> [UNK]"},
      {"mask_token", "<mask> [MASK]"},
      {"cls_token", "[CLS]"},
      {"sep_token", "[SEP]"},
  }};
  for (const auto& [role, spellings] : kCustoms) {
    if (std::ranges::count(split_at(spellings, ' '), content) != 0) outline.roles.try_emplace(role, content);
  }
}

FolderJson byte_level_step(bool adds_prefix_space, bool uses_regex) {
  return {{"type", "ByteLevel"},
          {"add_prefix_space", adds_prefix_space},
          {"trim_offsets", true},
          {"use_regex", uses_regex}};
}

FolderJson token_as_json(const AddedToken& token) {
  return {{"content", token.content},
          {"single_word", token.single_word},
          {"lstrip", token.takes_spaces_before},
          {"rstrip", token.takes_spaces_after},
          {"normalized", token.normalized},
          {"special", true}};
}

/// Takes the outline from a tokenizer. What its tokenizer.json says is copied, and what other files only
/// imply is spelled out.
class OutlineCopier {
 public:
  OutlineCopier(const LoadedTokenizer& tokenizer, TokenizerOutline& outline)
      : tokenizer_(tokenizer), parts_(*tokenizer.blueprint()), outline_(outline) {
    std::string path = tokenizer.traits().path;
    if (os::is_directory(path)) path = join_path(path, "tokenizer.json");
    if (tokenizer.traits().kind == LoadedTokenizer::Kind::ranks || !os::exists(path)) return;
    read_json(read_model_file(path), [&](JsonValue root) {
      for (const auto member : typed<JsonObject>(root, "the tokenizer")) {
        if (member.key == "normalizer" || member.key == "pre_tokenizer" || member.key == "post_processor")
          stated_[std::string(member.key)] = FolderJson::parse(simdjson::minify(member.value));
      }
    });
  }

  void copy() {
    copy_special_tokens();
    outline_.normalizer = normalizer().dump();
    outline_.pre_tokenizer = pre_tokenizer().dump();
    outline_.post_processor = post_processor().dump();
    outline_.digest = tokenizer_.traits().digest;
  }

 private:
  void copy_special_tokens() {
    std::vector<AddedToken> tokens = parts_.added_tokens;
    std::ranges::sort(tokens, {}, &AddedToken::id);
    for (const AddedToken& token : tokens) {
      if (token.special) add_special(token, outline_);
    }
    std::map<std::string, std::string> roles = parts_.roles;
    if (const auto id = tokenizer_.traits().begin_of_text)
      roles.try_emplace("bos_token", tokenizer_.token_of(*id));
    if (const auto id = tokenizer_.traits().end_of_document)
      roles.try_emplace("eos_token", tokenizer_.token_of(*id));
    for (const auto& [role, content] : roles) {
      require_special(content);
      outline_.roles[role] = content;
    }
  }

  /// The id of a token that the new tokenizer cannot do without, even if the old one does not call it
  /// special.
  std::uint32_t require_special(const std::string& content) {
    if (find_special(outline_, content) == nullptr)
      add_special({.content = content, .special = true}, outline_);
    return find_special(outline_, content)->id;
  }

  FolderJson normalizer() const {
    if (parts_.normalizers.empty()) return nullptr;
    // Qwen2's class is the only one that implies a normalizer.
    return stated_.contains("normalizer") ? stated_["normalizer"] : FolderJson{{"type", "NFC"}};
  }

  FolderJson pre_tokenizer() const {
    const auto count = [&](SplitStep::Kind kind) {
      return std::ranges::count(parts_.splits, kind, &SplitStep::kind);
    };
    if (parts_.byte_level == Blueprint::ByteLevel::alone)
      return byte_level_step(count(SplitStep::Kind::prefix_space) != 0, count(SplitStep::Kind::pattern) != 0);
    if (stated_.contains("pre_tokenizer")) return with_resolved_pattern(stated_["pre_tokenizer"]);
    FolderJson steps = FolderJson::array();
    for (const SplitStep& step : parts_.splits) {
      steps.push_back({{"type", "Split"},
                       {"pattern", {{"Regex", step.text}}},
                       {"behavior", "Isolated"},
                       {"invert", false}});
    }
    steps.push_back(byte_level_step(false, false));
    return {{"type", "Sequence"}, {"pretokenizers", steps}};
  }

  /// The side files may have replaced the first step's pattern.
  FolderJson with_resolved_pattern(FolderJson pre_tokenizer) const {
    const FolderJson::json_pointer pattern("/pretokenizers/0/pattern/Regex");
    if (pre_tokenizer.contains(pattern)) pre_tokenizer[pattern] = parts_.splits.at(0).text;
    return pre_tokenizer;
  }

  FolderJson post_processor() {
    FolderJson processor =
        stated_.contains("post_processor") ? stated_["post_processor"] : implied_template();
    renumber(processor);
    return processor;
  }

  FolderJson implied_template() const {
    const LoadedTokenizer::Traits& traits = tokenizer_.traits();
    if (traits.frame_before.empty() && traits.frame_after.empty()) return nullptr;
    FolderJson processor = {{"type", "TemplateProcessing"}};
    const auto append_frame = [&](const std::vector<std::uint32_t>& ids, FolderJson& items) {
      for (const std::uint32_t id : ids) {
        const std::string token = tokenizer_.token_of(id);
        items.push_back({{"SpecialToken", {{"id", token}, {"type_id", 0}}}});
        processor["special_tokens"][token] = {{"id", token}, {"tokens", FolderJson::array({token})}};
      }
    };
    FolderJson items = FolderJson::array();
    for (const auto& [form, text] : {std::pair("single", "A"), {"pair", "B"}}) {
      append_frame(traits.frame_before, items);
      items.push_back({{"Sequence", {{"id", text}, {"type_id", 0}}}});
      append_frame(traits.frame_after, items);
      processor[form] = items;
    }
    return processor;
  }

  /// Gives the tokens that a post-processor adds their new ids.
  void renumber(FolderJson& processor) {
    if (processor.contains("processors")) {
      for (FolderJson& step : processor["processors"]) renumber(step);
    }
    for (const char* key : {"cls", "sep"}) {
      if (processor.contains(key)) processor[key][1] = require_special(processor[key][0].get<std::string>());
    }
    if (!processor.contains("special_tokens")) return;
    for (FolderJson& entry : processor["special_tokens"]) {
      FolderJson ids = FolderJson::array();
      for (const FolderJson& token : entry.at("tokens"))
        ids.push_back(require_special(token.get<std::string>()));
      entry["ids"] = ids;
    }
  }

  const LoadedTokenizer& tokenizer_;
  const Blueprint& parts_;
  TokenizerOutline& outline_;
  FolderJson stated_ = FolderJson::object();
};

void copy_outline(const std::string& like, TokenizerOutline& outline, const Warn& warn) {
  using Kind = LoadedTokenizer::Kind;
  const std::unique_ptr<LoadedTokenizer> tokenizer = load_tokenizer(like);
  const Kind kind = tokenizer->traits().kind;
  if (kind != Kind::byte_level_bpe && kind != Kind::ranks)
    throw Error(ErrorKind::usage, "--like takes a byte-level BPE, such as GPT-2's or Llama 3's; this is none",
                like);
  tokenizer->traits().require_settled_ids();
  std::ranges::for_each(tokenizer->traits().warnings, warn);
  try {
    OutlineCopier(*tokenizer, outline).copy();
  } catch (const FolderJson::exception&) {
    throw Error(ErrorKind::data, "the post-processor does not spell out the tokens that it adds", like);
  }
}

// The vocabulary and the merges are written by hand, since a tree of them takes as long as learning them.
void append_bpe_model(const Symbols& symbols, std::size_t special_tokens, std::span<const SymbolPair> merges,
                      std::string& out) {
  out += R"(  "model": {
    "type": "BPE",
    "dropout": null,
    "unk_token": null,
    "continuing_subword_prefix": null,
    "end_of_word_suffix": null,
    "fuse_unk": false,
    "byte_fallback": false,
    "ignore_merges": false,
    "vocab": {)";
  for (Symbol symbol = 0; symbol < symbols.size(); ++symbol) {
    out += symbol == 0 ? "\n      " : ",\n      ";
    if (symbol < special_tokens) {
      out += FolderJson(symbols.text(symbol)).dump();  // as among the added tokens
    } else {
      append_json_string(symbols.text(symbol), out);
    }
    out.append(": ").append(std::to_string(symbol));
  }
  out += "\n    },\n    \"merges\": [";
  for (const SymbolPair& merge : merges) {
    out += &merge == merges.data() ? "\n      [" : ",\n      [";
    append_json_string(symbols.text(merge.left), out);
    out += ", ";
    append_json_string(symbols.text(merge.right), out);
    out += ']';
  }
  out += "\n    ]\n  }";
}

}  // namespace

TokenizerOutline outline_tokenizer(const std::string& like, const std::vector<std::string>& special_tokens,
                                   const Warn& warn) {
  TokenizerOutline outline{"null", byte_level_step(false, true).dump(), "null"};
  if (!like.empty()) copy_outline(like, outline, warn);
  for (const std::string& content : special_tokens) {
    require(!content.empty() && is_utf8(content), "--special-tokens takes UTF-8 that is not empty");
    if (find_special(outline, content) == nullptr)
      add_special({.content = content, .special = true}, outline);
    assume_role(content, outline);
  }
  return outline;
}

std::string write_tokenizer_json(const TokenizerOutline& outline, const Symbols& symbols,
                                 std::span<const SymbolPair> merges) {
  FolderJson added_tokens = FolderJson::array();
  for (const AddedToken& token : outline.special_tokens) {
    added_tokens.push_back({{"id", token.id}});
    added_tokens.back().update(token_as_json(token));
  }
  const FolderJson head = {{"version", "1.0"},
                           {"truncation", nullptr},
                           {"padding", nullptr},
                           {"added_tokens", added_tokens},
                           {"normalizer", FolderJson::parse(outline.normalizer)},
                           {"pre_tokenizer", FolderJson::parse(outline.pre_tokenizer)},
                           {"post_processor", FolderJson::parse(outline.post_processor)},
                           {"decoder", byte_level_step(true, true)}};
  std::string text = head.dump(2);
  text.replace(text.rfind('\n'), std::string::npos, ",\n");  // the closing brace
  append_bpe_model(symbols, outline.special_tokens.size(), merges, text);
  return text + "\n}\n";
}

std::string write_tokenizer_config(const TokenizerOutline& outline) {
  FolderJson config = {{"tokenizer_class", "PreTrainedTokenizerFast"},
                       {"clean_up_tokenization_spaces", false},
                       {"model_input_names", FolderJson::array({"input_ids", "attention_mask"})}};
  // transformers lets this key overrule tokenizer.json, and takes its absence for false.
  const FolderJson pre_tokenizer = FolderJson::parse(outline.pre_tokenizer);
  if (pre_tokenizer.contains("add_prefix_space"))
    config["add_prefix_space"] = pre_tokenizer["add_prefix_space"];
  for (const auto& [role, content] : outline.roles) config[role] = content;
  // With this key, transformers ignores the older side files that an earlier tokenizer may have left.
  FolderJson& listed = config["added_tokens_decoder"] = FolderJson::object();
  for (const AddedToken& token : outline.special_tokens)
    listed[std::to_string(token.id)] = token_as_json(token);
  return config.dump(2) + "\n";
}

}  // namespace lmprep
