#include "jobs/tokenize/plan.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "io/path.hpp"
#include "jobs/tokenize/tokenizer_choice.hpp"
#include "options/described.hpp"
#include "tokenizer/files/hub_cache.hpp"

namespace lmprep {
namespace {

std::vector<std::string> dataset_keys(const TokenizeOptions& o) {
  if (o.chats != nullptr) return {o.chats->keys().at(0)};
  return o.completion_key.empty() ? o.json_keys : std::vector{o.completion_key};
}

void check_tokenize_options(const TokenizeOptions& o) {
  const std::string name = file_name_of(o.output_prefix);
  require(!o.output_prefix.empty() && !name.starts_with('.'),
          "--output-prefix takes a prefix, such as data/corpus");
  for (const std::string& key : dataset_keys(o)) {
    require(!key.empty() && key.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos,
            fmt::format("the key {} cannot be part of a file's name", excerpt(key)));
  }
  require(o.eod_token.empty() || o.append_eod || format_of(o.format).tokenizing->needs_delimiter ||
              makes_examples(o),
          "--eod-token has no effect without --append-eod");
  if (makes_examples(o)) check_example_options(o);
}

DocumentRules document_rules(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  const Format& format = format_of(o.format);
  const TokenizeRules& format_rules = *format.tokenizing;
  DocumentRules rules{.fields = o.json_keys.size(),
                      .sequence_per_text = format.index != nullptr,
                      .hold_out = {o.valid_fraction, o.seed, o.hold_out_by}};
  if (format_rules.frames_texts && !o.tokenizer_hf_no_include_special_tokens) {
    rules.frame_before = tokenizer.traits().frame_before;
    rules.frame_after = tokenizer.traits().frame_after;
  }
  if (format_rules.needs_delimiter || o.append_eod) {
    auto& delimiter = format_rules.delimiter_leads ? rules.delimiter_before : rules.delimiter_after;
    delimiter = choose_delimiter(o, tokenizer);
  }
  const bool bos_leads = rules.delimiter_before && rules.delimiter_before == tokenizer.traits().begin_of_text;
  if (o.add_bos && !bos_leads) rules.frame_before = with_bos(rules.frame_before, tokenizer);
  rules.has_one_bos = o.add_bos;
  return rules;
}

/// A vocabulary and merges that are named apart have no path of their own.
std::string tokenizer_name_of(const TokenizeOptions& o, const Manifest::TokenizerRecord& tokenizer) {
  if (!tokenizer.path.empty()) return portable_name(tokenizer.path);
  return portable_name(std::filesystem::absolute(o.vocab_file));
}

OutputSpec plan_dataset(const TokenizeOptions& o, const TokenizePlan& plan, const StemParts& parts) {
  const Format& format = *plan.storage.format;
  const TokenizeRules& rules = *format.tokenizing;
  const auto folder_of = [&](const StemParts& named) {
    return rules.folder != nullptr ? rules.folder(named) : "";
  };
  const Manifest::TokenizerRecord& tokenizer = *plan.manifest.tokenizer;
  OutputSpec spec{.stem = rules.stem(parts),
                  .storage = plan.storage,
                  .shard_tokens = shard_tokens_for(format, o.shard_tokens),
                  .folder = folder_of(parts),
                  .columns = plan.examples ? Columns{Column::mask} : Columns(),
                  .kept_keys = o.keep,
                  .tokenizer = tokenizer,
                  .tokenizer_name = tokenizer_name_of(o, tokenizer),
                  .held_out = parts.held_out,
                  .has_other_split = parts.holds_out};

  StemParts with_holding_out = parts;
  with_holding_out.holds_out = true;
  spec.own_folder = folder_of(with_holding_out);
  with_holding_out.held_out = true;
  if (!parts.holds_out) spec.unwritten_held_out = {rules.stem(with_holding_out), folder_of(with_holding_out)};
  return spec;
}

void plan_datasets(const TokenizeOptions& o, bool keep_shards, TokenizePlan& plan) {
  std::set<std::string> stems;
  for (std::size_t output = 0; output < plan.rules.outputs(); ++output) {
    const StemParts parts{.name = file_name_of(o.output_prefix),
                          .key = dataset_keys(o)[output % plan.rules.fields],
                          .keys = o.json_keys.size(),
                          .held_out = output >= plan.rules.fields,
                          .holds_out = o.valid_fraction != 0};
    OutputSpec spec = plan_dataset(o, plan, parts);
    spec.keeps_parts = keep_shards;
    require(stems.insert(spec.stem).second, fmt::format("two datasets would be named {}", spec.stem));
    require(!spec.stem.starts_with('.'),
            fmt::format("{} would be a hidden file; give --output-prefix a name", spec.stem));
    plan.outputs.push_back(std::move(spec));
    plan.output_keys.push_back(parts.key);
  }
}

Manifest common_manifest(const TokenizeOptions& o, const TokenizePlan& plan) {
  const LoadedTokenizer::Traits& traits = plan.tokenizer->traits();
  const DocumentRules& rules = plan.rules;
  Manifest manifest{.command = "tokenize", .options = manifest_options(o)};
  manifest.tokenizer = {.path = traits.path,
                        .digest = traits.digest,
                        .symbols = traits.size,
                        .delimiter = rules.delimiter_before ? rules.delimiter_before : rules.delimiter_after,
                        .frame = Manifest::Frame{rules.frame_before, rules.frame_after},
                        .pattern = o.tiktoken_pattern,
                        .special_tokens = o.tiktoken_special_tokens};
  if (o.chats != nullptr) manifest.options["chat-template"] = plan.examples->template_digest;
  return manifest;
}

void plan_documents(const TokenizeOptions& o, TokenizePlan& plan) {
  const bool is_usual =
      format_of(o.format).tokenizing->finds_special_tokens && plan.tokenizer->traits().finds_special_tokens;
  plan.rules = document_rules(o, *plan.tokenizer);
  plan.finds_special_tokens = finds_special_tokens(o.special_strings).value_or(is_usual);
}

void plan_fine_tuning(const TokenizeOptions& o, TokenizePlan& plan) {
  plan.rules = example_document_rules(o, *plan.tokenizer);
  plan.examples = plan_examples(o, *plan.tokenizer);
  plan.finds_special_tokens = plan.examples->finds_special_tokens;
  plan.records.keys = example_keys(o);
  plan.records.whole_records = o.chats != nullptr;
  plan.records.keys_flag = o.chats != nullptr ? "--messages-key" : "--prompt-key and --completion-key";
  if (o.chats != nullptr && plan.input_format.has_keys) plan.input_format = lines_format();
}

}  // namespace

TokenizePlan plan_tokenizing(Job& job, const TokenizeOptions& options, bool keep_shards) {
  check_options(options);
  const RecordOptions records = record_options(options);
  check_tokenize_options(options);
  const Format& format = format_of(options.format);
  TokenizePlan plan{directory_of(options.output_prefix), load_chosen_tokenizer(options, job.warner())};
  plan.input_format = document_format(options.input_format);
  plan.records = records;
  if (makes_examples(options)) {
    plan_fine_tuning(options, plan);
  } else {
    plan_documents(options, plan);
  }
  plan.storage = format.storage_for(plan.tokenizer->traits().size, options.dtype);
  plan.manifest = common_manifest(options, plan);
  plan_datasets(options, keep_shards, plan);
  check_for_trainer(plan.outputs, plan.directory, job.warner());
  return plan;
}

}  // namespace lmprep
