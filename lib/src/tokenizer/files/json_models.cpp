// The `model` of a tokenizer.json.
#include <array>
#include <charconv>
#include <cmath>

#include "tokenizer/files/readers.hpp"

namespace lmprep {
namespace {

std::uint32_t listed_id(const TokenList& tokens, std::string_view token, std::string_view user) {
  const std::uint32_t id = tokens.id_of(token);
  if (id == kNoToken)
    refuse_model(fmt::format("{} needs {}, which is not in the vocabulary", user, excerpt(token)));
  return id;
}

void add_merge_of(std::string_view left, std::string_view right, const TokenList& tokens,
                  BpeSettings& settings) {
  if (settings.merges.size() == kMostTokens)
    refuse_model("there are more merges than the limit of 2,097,151");
  if (!right.starts_with(settings.prefix))
    refuse_model(fmt::format("a merge's {} lacks the subword prefix", excerpt(right)));
  const std::string joined = std::string(left).append(right.substr(settings.prefix.size()));
  settings.merges.push_back({listed_id(tokens, left, "a merge"), listed_id(tokens, right, "a merge"),
                             listed_id(tokens, joined, "a merge")});
}

bool read_bpe(Members& members, bool byte_level, Blueprint& blueprint) {
  if (members.take<double>("dropout").value_or(0) != 0) refuse_feature("'dropout'");
  blueprint.tokens = read_vocabulary(members.require("vocab"));
  const TokenList& tokens = *blueprint.tokens;
  BpeSettings settings;
  settings.ignores_merges = members.flag("ignore_merges");
  settings.falls_back_on_bytes = members.flag("byte_fallback");
  settings.fuses_unknown = members.flag("fuse_unk");
  settings.prefix = members.take<std::string_view>("continuing_subword_prefix").value_or("");
  settings.suffix = members.take<std::string_view>("end_of_word_suffix").value_or("");
  const bool has_affixes = !settings.prefix.empty() || !settings.suffix.empty();
  if (has_affixes && settings.falls_back_on_bytes)
    refuse_feature("'byte_fallback' with a subword prefix or suffix");
  if (const auto unknown = members.take<std::string_view>("unk_token"); unknown && !unknown->empty())
    settings.unknown = listed_id(tokens, *unknown, "'unk_token'");

  const auto merges = members.require<JsonArray>("merges");
  settings.merges.reserve(merges.size());
  for (const JsonValue merge : merges) {
    if (merge.is_string()) {
      add_merge(typed<std::string_view>(merge, "merges"), tokens, settings);
    } else {
      const auto pair = read_pair<std::string_view, std::string_view>(merge, "merges");
      add_merge_of(pair.first, pair.second, tokens, settings);
    }
  }
  const bool takes_bytes = byte_level && !has_affixes && !settings.falls_back_on_bytes;
  settings.byte_level = takes_bytes;
  blueprint.model = make_listed_bpe(blueprint.tokens, std::move(settings));
  return takes_bytes;
}

/// Hugging Face reads a number as its digits, made a double, times or over a power of ten. That is not
/// always the nearest double, and ties turn on the last bit. Files hold the shortest digits of `nearest`.
double as_hugging_face_reads(double nearest) {
  constexpr int kLargestExactPower = 22;
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), std::abs(nearest), std::chars_format::scientific).ptr;
  std::uint64_t digits = 0;
  int exponent = 1;
  const char* at = text.data();
  for (; *at != 'e'; ++at) {
    if (*at == '.') continue;
    digits = 10 * digits + static_cast<std::uint64_t>(*at - '0');
    --exponent;
  }
  exponent += *parse_decimal<int>({at + 1, end});
  if (exponent >= 0 || -exponent > kLargestExactPower) return nearest;
  double power = 1;
  for (int i = exponent; i < 0; ++i) power *= 10;
  return std::copysign(static_cast<double>(digits) / power, nearest);
}

void read_unigram(Members& members, Blueprint& blueprint) {
  constexpr double kUnknownPenalty = 10;
  const auto entries = members.require<JsonArray>("vocab");
  if (entries.size() == 0 || entries.size() >= kMostTokens)
    refuse_model("a Unigram vocabulary must have from 1 to 2,097,150 tokens");
  const auto tokens = std::make_shared<TokenList>(entries.size());
  ScoredSettings settings;
  for (const JsonValue entry : entries) {
    const auto pair = read_pair<std::string_view, double>(entry, "vocab");
    tokens->add(pair.first, tokens->id_limit());
    settings.scores.push_back(as_hugging_face_reads(pair.second));
  }
  settings.unknown_score = std::ranges::min(settings.scores) - kUnknownPenalty;
  settings.falls_back_on_bytes = members.flag("byte_fallback");
  if (const auto unknown = members.take("unk_id")) settings.unknown = read_token_id(*unknown, "unk_id");
  if (settings.unknown && !tokens->has(*settings.unknown)) refuse_model("'unk_id' is not in the vocabulary");
  blueprint.tokens = tokens;
  blueprint.model = make_unigram(tokens, std::move(settings));
}

void read_word_model(Members& members, bool has_pieces, Blueprint& blueprint) {
  blueprint.tokens = read_vocabulary(members.require("vocab"));
  const std::uint32_t unknown =
      listed_id(*blueprint.tokens, members.require<std::string_view>("unk_token"), "'unk_token'");
  if (!has_pieces) {
    blueprint.model = make_word_level(blueprint.tokens, unknown);
    return;
  }
  blueprint.model =
      make_wordpiece(*blueprint.tokens,
                     {unknown, std::string(members.require<std::string_view>("continuing_subword_prefix")),
                      members.require<std::uint64_t>("max_input_chars_per_word")});
}

/// Older files do not state it.
std::string_view type_of_model(JsonValue model) {
  if (model["merges"].error() == simdjson::SUCCESS) return "BPE";
  if (model["vocab"].is_array()) return "Unigram";
  return model["max_input_chars_per_word"].error() == simdjson::SUCCESS ? "WordPiece" : "WordLevel";
}

}  // namespace

std::uint32_t read_token_id(JsonValue value, std::string_view token) {
  const auto id = typed<std::uint64_t>(value, token);
  if (id >= kMostTokens)
    refuse_model(fmt::format("the id of {} is past the limit of 2,097,150", excerpt(token)));
  return static_cast<std::uint32_t>(id);
}

SharedTokens read_vocabulary(JsonValue value) {
  const auto entries = typed<JsonObject>(value, "vocab");
  const auto tokens = std::make_shared<TokenList>(std::min<std::size_t>(entries.size(), kMostTokens));
  for (const auto entry : entries) {
    const std::uint32_t id = read_token_id(entry.value, entry.key);
    if (tokens->has(id) || !tokens->add(entry.key, id))
      refuse_model(fmt::format("the token {} or its id is listed twice", excerpt(entry.key)));
  }
  return tokens;
}

void add_merge(std::string_view pair, const TokenList& tokens, BpeSettings& settings) {
  const std::size_t space = pair.find(' ');
  if (space == std::string_view::npos || space != pair.rfind(' '))
    refuse_model(fmt::format("the merge {} is not two tokens with a space between", excerpt(pair)));
  add_merge_of(pair.substr(0, space), pair.substr(space + 1), tokens, settings);
}

bool read_piece_model(JsonValue value, bool byte_level, Blueprint& blueprint) {
  Members members(value, "the model");
  const std::string_view type = members.take<std::string_view>("type").value_or(type_of_model(value));
  bool takes_bytes = false;
  if (type == "BPE") {
    takes_bytes = read_bpe(members, byte_level, blueprint);
  } else if (type == "Unigram") {
    read_unigram(members, blueprint);
  } else if (type == "WordPiece" || type == "WordLevel") {
    read_word_model(members, type == "WordPiece", blueprint);
  } else {
    refuse_feature("the model " + excerpt(type));
  }
  members.finish();
  return takes_bytes;
}

}  // namespace lmprep
