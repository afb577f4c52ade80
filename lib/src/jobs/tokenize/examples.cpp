#include "jobs/tokenize/examples.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/require.hpp"
#include "base/utf8.hpp"
#include "dataset/format.hpp"
#include "jobs/tokenize/tokenizer_choice.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

/// A chat's template prints its own BOS.
bool keeps_tokenizers_frame(const TokenizeOptions& o) {
  return o.chats == nullptr && !o.tokenizer_hf_no_include_special_tokens;
}

bool is_found_in_text(const LoadedTokenizer& tokenizer, std::uint32_t id) {
  MarkedText text;
  text.add(tokenizer.token_of(id));
  EncodedTexts encoded;
  tokenizer.make_encoder({.finds_special_tokens = true})->encode(text, encoded);
  return std::ranges::count(encoded.ids, id) == 1;
}

ChatTokenizer describe_for_chats(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  const LoadedTokenizer::Traits& traits = tokenizer.traits();
  ChatTokenizer described{traits.path};
  for (std::uint32_t id = 0; id < traits.size; ++id) {
    if (!tokenizer.is_special(id)) continue;
    described.special_tokens.push_back(tokenizer.token_of(id));
    described.special_ids.push_back(id);
  }
  if (traits.begin_of_text) described.bos = tokenizer.token_of(*traits.begin_of_text);
  if (!traits.end_of_document && o.eod_token.empty()) return described;
  const std::uint32_t end = choose_delimiter(o, tokenizer);
  described.eos = tokenizer.token_of(end);
  require(is_found_in_text(tokenizer, end),
          fmt::format("this tokenizer would take a template's {} for ordinary text; name the model's "
                      "tokenizer.json, or the folder that has it",
                      excerpt(described.eos)));
  return described;
}

}  // namespace

bool makes_examples(const TokenizeOptions& o) {
  return o.chats != nullptr || !o.prompt_key.empty() || !o.completion_key.empty();
}

std::vector<std::string> example_keys(const TokenizeOptions& o) {
  if (o.chats != nullptr) return o.chats->keys();
  return {o.completion_key, o.prompt_key};
}

void check_example_options(const TokenizeOptions& o) {
  require(o.prompt_key.empty() == o.completion_key.empty(), "--prompt-key and --completion-key go together");
  require(o.prompt_key.empty() || o.prompt_key != o.completion_key,
          "--prompt-key and --completion-key name the same key");
  require(o.json_keys == TokenizeOptions().json_keys,
          "--json-keys has no meaning for chats, or beside --prompt-key and --completion-key");
  require(o.chats != nullptr || document_format(o.input_format).has_keys,
          "--prompt-key has no meaning with this --input-format, whose records have no keys");
  require(o.chats == nullptr || o.prompt_key.empty(), "a chat renderer names its own keys");
  const Format& format = format_of(o.format);
  require(format.holds(Column::mask),
          fmt::format("{} cannot hold a loss mask; choose another --format", format.title));
}

DocumentRules example_document_rules(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  DocumentRules rules{.hold_out = {o.valid_fraction, o.seed, o.hold_out_by}};
  if (keeps_tokenizers_frame(o)) {
    rules.frame_before = tokenizer.traits().frame_before;
    rules.frame_after = tokenizer.traits().frame_after;
  }
  if (o.add_bos) rules.frame_before = with_bos(rules.frame_before, tokenizer);
  if (o.chats == nullptr || o.append_eod) rules.delimiter_after = choose_delimiter(o, tokenizer);
  return rules;
}

ExampleRules plan_examples(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  ExampleRules rules{o.chats};
  rules.finds_special_tokens =
      finds_special_tokens(o.special_strings).value_or(tokenizer.traits().finds_special_tokens);
  if (format_of(o.format).is_read_by_delimiter()) rules.only_at_end = choose_delimiter(o, tokenizer);
  if (o.chats != nullptr) {
    rules.finds_special_tokens = true;  // a template spells them out, whatever the tokenizer's custom is
    rules.keeps_literals = o.special_strings != SpecialStrings::ids && tokenizer.blueprint() != nullptr;
    rules.template_digest = o.chats->begin(describe_for_chats(o, tokenizer));
    return rules;
  }
  const std::uint32_t end = choose_delimiter(o, tokenizer);
  if (rules.finds_special_tokens && is_found_in_text(tokenizer, end))
    rules.end_text = tokenizer.token_of(end);
  if (rules.finds_special_tokens || o.special_strings == SpecialStrings::text) return rules;
  if (const auto bos = tokenizer.traits().begin_of_text) rules.spelled_bos = tokenizer.token_of(*bos);
  if (tokenizer.is_special(end)) rules.spelled_eos = tokenizer.token_of(end);
  return rules;
}

void warn_of_examples(const ExampleRules& rules, const WarningCounts& counts, const std::string& input,
                      const Warn& warn) {
  const auto warn_of = [&](std::uint64_t rows, std::string_view what) {
    if (rows != 0) warn({fmt::format("{} {}", counted(rows, "row has", "rows have"), what), input});
  };
  warn_of(counts.untrained, "nothing to train on; such rows are kept, with a mask of zeros");
  warn_of(counts.misdelimited,
          "an EOS before the end or none at it, so a trainer that finds documents by it will cut "
          "such rows wrongly; have it read the list of documents that lies beside the ids");
  if (rules.renderer == nullptr) return;
  for (std::string& text : rules.renderer->warnings()) warn({std::move(text), input});
}

void check_doubled_starts(const WarningCounts& counts, std::uint64_t documents, const std::string& input,
                          const Warn& warn) {
  const std::uint64_t doubled = counts.doubled_start;
  if (doubled == 0) return;
  const std::string text =
      fmt::format("{} with the BOS, which is then doubled; pass --add-bos to give each text exactly one",
                  counted(doubled, "text begins", "texts begin"));
  if (doubled > documents / 2) throw Error(ErrorKind::data, text, input);
  warn({text, input});
}

}  // namespace lmprep
