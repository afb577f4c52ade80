// tiktoken's files, with a token in Base64 and its rank on each line, and Mistral's tekken.json.
#include <array>
#include <set>

#include "base/hash.hpp"
#include "base/require.hpp"
#include "text/separators.hpp"
#include "tokenizer/files/known_ranks.hpp"
#include "tokenizer/files/readers.hpp"

namespace lmprep {
namespace {

constexpr auto kBase64Values = [] {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::int8_t, 256> values{};
  values.fill(-1);
  for (std::size_t i = 0; i < kDigits.size(); ++i)
    values[static_cast<std::uint8_t>(kDigits[i])] = static_cast<std::int8_t>(i);
  return values;
}();

/// Sets `token`, and returns its rank.
std::optional<std::uint32_t> read_rank_line(std::string_view line, std::string& token) {
  const std::size_t space = line.find(' ');
  token.clear();
  if (space == std::string_view::npos || !append_base64(line.substr(0, space), token)) return std::nullopt;
  return parse_decimal<std::uint32_t>(line.substr(space + 1));
}

void add_ranked_token(std::string_view token, std::uint64_t id, TokenList& tokens) {
  if (id >= kMostTokens) refuse_model("a rank is past the limit of 2,097,150");
  const auto narrow = static_cast<std::uint32_t>(id);
  if (tokens.has(narrow) || !tokens.add(token, narrow)) refuse_model("a token or its rank is listed twice");
}

Blueprint blueprint_of_ranks(SharedTokens tokens, std::string_view pattern) {
  for (unsigned byte = 0; byte < 256; ++byte) {
    if (!tokens->find(std::string(1, static_cast<char>(byte))))
      refuse_model(fmt::format("the byte 0x{:02X} has no rank; is the file complete?", byte));
  }
  Blueprint blueprint;
  blueprint.traits.kind = LoadedTokenizer::Kind::ranks;
  blueprint.traits.finds_special_tokens = false;
  blueprint.tokens = tokens;
  // tiktoken encodes the matches, and nothing else.
  blueprint.splits = {{.text = std::string(rank_pattern_named(pattern)),
                       .behavior = SplitStep::Behavior::removed,
                       .inverted = true,
                       .dialect = Regex::Dialect::rust}};
  blueprint.model = make_rank_bpe(std::move(tokens));
  return blueprint;
}

/// Each is `TOKEN=ID`, or `TOKEN` for the id after the last.
void add_special_tokens(const std::vector<std::string>& entries, Blueprint& blueprint) {
  std::set<std::string_view> contents;
  std::set<std::uint32_t> ids;
  std::uint32_t id = blueprint.tokens->id_limit();
  for (const std::string_view entry : entries) {
    const std::size_t sign = entry.rfind('=');
    const auto stated =
        sign == std::string_view::npos ? std::nullopt : parse_decimal<std::uint32_t>(entry.substr(sign + 1));
    const std::string_view content = stated ? entry.substr(0, sign) : entry;
    id = stated.value_or(id);
    const bool is_free = id < kMostTokens && !blueprint.tokens->has(id) && ids.insert(id).second;
    if (!is_free || content.empty() || !is_utf8(content) || !contents.insert(content).second) {
      throw Error(
          ErrorKind::usage,
          fmt::format("--tiktoken-special-tokens: {} is empty or named twice, or its id {} is not free",
                      excerpt(entry), id));
    }
    blueprint.added_tokens.push_back({.content = std::string(content), .id = id++, .special = true});
  }
}

void find_begin_and_end(Blueprint& blueprint) {
  for (const AddedToken& token : blueprint.added_tokens) {
    const std::string& name = token.content;
    if (std::ranges::count(kUsualBosTokens, name) != 0) blueprint.traits.begin_of_text = token.id;
    if (name == "<|end_of_text|>" || name == kEndOfTextToken || name == "</s>")
      blueprint.traits.end_of_document = token.id;
  }
}

std::vector<std::string> read_tekken_specials(std::optional<JsonArray> entries, std::string_view version) {
  constexpr int kLastVersionWithoutList = 7;
  if (!entries) {
    const auto number = parse_decimal<int>(version.substr(version.starts_with('v') ? 1 : 0));
    if (!number || *number > kLastVersionWithoutList)
      refuse_model("this version of tekken.json needs 'special_tokens'");
    return early_tekken_special_tokens();
  }
  std::vector<std::string> names;
  for (const JsonValue entry : *entries) {
    Members members(entry, "a special token");
    if (members.require<std::uint64_t>("rank") != names.size())
      refuse_model("the special tokens are not in the order of their ranks");
    names.emplace_back(members.require<std::string_view>("token_str"));
  }
  return names;
}

}  // namespace

bool append_base64(std::string_view text, std::string& out) {
  while (text.ends_with('=')) text.remove_suffix(1);
  std::uint32_t bits = 0;
  int count = 0;
  for (const char digit : text) {
    const int value = kBase64Values[static_cast<std::uint8_t>(digit)];  // NOLINT(bugprone-signed-char-misuse)
    if (value < 0) return false;
    bits = bits << 6 | static_cast<std::uint32_t>(value);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    out += static_cast<char>(bits >> count);
  }
  return count < 6;
}

bool is_rank_file(std::string_view content) {
  std::string token;
  return read_rank_line(take_line(content), token) && !token.empty();
}

Blueprint read_rank_file(const ModelFile& file, const TokenizerOptions& options) {
  const auto lines = static_cast<std::size_t>(std::ranges::count(file.content, '\n')) + 1;
  const auto tokens = std::make_shared<TokenList>(std::min<std::size_t>(lines, kMostTokens));
  std::string all_tokens;
  std::string token;
  std::string_view rest = file.content;
  for (std::uint64_t number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) continue;
    try {
      const auto rank = read_rank_line(line, token);
      if (!rank) refuse_model("expected a token in Base64, a space and its rank");
      add_ranked_token(token, *rank, *tokens);
    } catch (const Error& error) {
      throw Error(error.kind(), error.message().text, file.path, number);
    }
    all_tokens.append(1, static_cast<char>(token.size())).append(token);
  }
  return blaming_file(file.path, [&] {
    RankConventions conventions =
        known_rank_conventions(hash_block(all_tokens, 0)).value_or(RankConventions{});
    if (!options.tiktoken_pattern.empty()) conventions.pattern = options.tiktoken_pattern;
    if (!options.tiktoken_special_tokens.empty())
      conventions.special_tokens = options.tiktoken_special_tokens;
    require(!conventions.pattern.empty(),
            "this tiktoken rank file is not one that lmprep knows, and such a file holds no pattern and "
            "no special tokens; name them with --tiktoken-pattern and --tiktoken-special-tokens");
    const bool is_only_a_word = conventions.pattern.find_first_of("\\[(|.") == std::string_view::npos;
    require(!is_only_a_word || rank_pattern_named(conventions.pattern) != conventions.pattern,
            "--tiktoken-pattern takes gpt2, cl100k, llama3, qwen, o200k, tekken, or a regular expression");
    Blueprint blueprint = blueprint_of_ranks(tokens, conventions.pattern);
    add_special_tokens(conventions.special_tokens, blueprint);
    find_begin_and_end(blueprint);
    return blueprint;
  });
}

Blueprint read_tekken(JsonValue root) {
  Members members(root, "the tokenizer");
  Members config(members.require("config"), "'config'");
  const auto size = config.require<std::uint64_t>("default_vocab_size");
  const auto special_count = config.require<std::uint64_t>("default_num_special_tokens");
  std::vector<std::string> specials = read_tekken_specials(
      members.take<JsonArray>("special_tokens"), config.take<std::string_view>("version").value_or(""));
  const auto entries = members.require<JsonArray>("vocab");
  if (size >= kMostTokens || special_count > size || specials.size() > special_count ||
      size - special_count > entries.size())
    refuse_model("the sizes in 'config' do not fit the tokens, or are past the limit of 2,097,150");

  const auto tokens = std::make_shared<TokenList>(size - special_count);
  std::string token;
  for (const JsonValue entry : entries) {
    if (special_count + tokens->count() == size) break;
    std::uint64_t rank = 0;
    std::string_view digits;
    token.clear();
    const bool is_whole =
        entry["rank"].get(rank) == simdjson::SUCCESS && entry["token_bytes"].get(digits) == simdjson::SUCCESS;
    if (!is_whole || rank != tokens->count() || !append_base64(digits, token))
      refuse_model(
          fmt::format("entry {} of 'vocab' needs that 'rank', and 'token_bytes' in Base64", tokens->count()));
    add_ranked_token(token, special_count + rank, *tokens);
  }
  Blueprint blueprint = blueprint_of_ranks(tokens, config.require<std::string_view>("pattern"));
  for (std::uint32_t id = 0; id < special_count; ++id) {
    std::string content = id < specials.size() ? std::move(specials[id]) : fmt::format("<SPECIAL_{}>", id);
    blueprint.added_tokens.push_back({.content = std::move(content), .id = id, .special = true});
  }
  find_begin_and_end(blueprint);
  return blueprint;
}

}  // namespace lmprep
