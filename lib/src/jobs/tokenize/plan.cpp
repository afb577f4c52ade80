#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "io/find/finder.hpp"
#include "io/path.hpp"
#include "jobs/tokenize/tokenization.hpp"
#include "jobs/tokenize/tokenizer_choice.hpp"

namespace lmprep {
namespace {

void check_tokenize_options(const TokenizeOptions& o) {
  const std::string name = file_name_of(o.output_prefix);
  require(!name.empty() && !name.starts_with('.'), "--output-prefix takes a prefix, such as data/corpus");
  require(!o.json_keys.empty(), "--json-keys needs a key");
  require(std::set(o.json_keys.begin(), o.json_keys.end()).size() == o.json_keys.size(),
          "--json-keys lists a key twice");
  for (const std::string& key : o.json_keys) {
    require(!key.empty() && key.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos,
            fmt::format("the key {} cannot be part of a file's name", excerpt(key)));
  }
  require(o.input_format == InputFormat::jsonl || o.json_keys == TokenizeOptions().json_keys,
          "--json-keys has no meaning with --input-format lines");
  require(o.valid_fraction >= 0 && o.valid_fraction < 1, "--valid-fraction must be from 0 to below 1");
  require(o.max_record_bytes >= 1 && o.max_record_bytes <= kGiB,
          "--max-record-bytes must be from 1 to 1073741824 (1 GiB)");
  require(o.shard_tokens >= 1 && o.shard_tokens <= INT32_MAX, "--shard-tokens must be from 1 to 2147483647");
  require(o.eod_token.empty() || o.append_eod || o.format != OutputFormat::megatron,
          "--eod-token has no effect without --append-eod");
  check_encoding_name(o.encoding);
}

DocumentRules document_rules(const TokenizeOptions& o, const LoadedTokenizer& tokenizer) {
  const bool megatron = o.format == OutputFormat::megatron;
  DocumentRules rules{.longest_record = o.max_record_bytes,
                      .skips_invalid = o.errors == InvalidText::skip,
                      .sequence_per_text = megatron,
                      .valid_fraction = o.valid_fraction,
                      .seed = o.seed};
  if (o.input_format == InputFormat::jsonl) rules.json_keys = o.json_keys;
  if (megatron && !o.tokenizer_hf_no_include_special_tokens) {
    rules.frame_before = tokenizer.traits().frame_before;
    rules.frame_after = tokenizer.traits().frame_after;
  }
  if (!megatron || o.append_eod)
    (o.format == OutputFormat::llmc ? rules.delimiter_before : rules.delimiter_after) =
        choose_delimiter(o, tokenizer);
  return rules;
}

Format stored_format(OutputFormat format, std::uint32_t symbols) {
  if (format == OutputFormat::megatron) return Format::for_symbols(Layout::megatron, symbols);
  const bool narrow = symbols <= UINT16_MAX + 1;
  require(narrow || format == OutputFormat::llmc,
          fmt::format("nanoGPT's files hold 16-bit ids, but the tokenizer has {} tokens; choose "
                      "another --format",
                      symbols));
  return {Layout::megatron, narrow ? IdType::uint16 : IdType::int32};
}

std::string dataset_stem(const TokenizeOptions& o, const std::string& key, bool held_out) {
  const std::string name = file_name_of(o.output_prefix);
  if (o.format == OutputFormat::megatron)
    return fmt::format("{}_{}{}_document", name, held_out ? "valid_" : "", key);
  return fmt::format("{}_{}{}", name, o.json_keys.size() > 1 ? key + "_" : "", held_out ? "val" : "train");
}

}  // namespace

Manifest manifest_of(const TokenizeOptions& o) {
  return {.command = "tokenize",
          .options = {{"input-format", spelled(o.input_format, "jsonl lines text")},
                      {"encoding", o.encoding},
                      {"errors", spelled(o.errors, "strict replace skip")},
                      {"line-ends", spelled(o.line_ends, "any lf")},
                      {"vocab-file", o.vocab_file},
                      {"merge-file", o.merge_file},
                      {"tokenizer-hf-no-include-special-tokens", o.tokenizer_hf_no_include_special_tokens},
                      {"append-eod", o.append_eod},
                      {"eod-token", o.eod_token},
                      {"format", spelled(o.format, "megatron nanogpt llmc")},
                      {"shard-tokens", static_cast<std::int64_t>(o.shard_tokens)},
                      {"valid-fraction", fmt::format("{}", o.valid_fraction)},
                      {"seed", std::to_string(o.seed)}}};
}

TokenizePlan plan_tokenizing(Job& job, const TokenizeOptions& options) {
  check_tokenize_options(options);
  TokenizePlan plan{directory_of(options.output_prefix), load_chosen_tokenizer(options, job.warner())};
  plan.reading = {.text = {options.encoding, options.errors, options.line_ends},
                  .longest_record = options.max_record_bytes};
  plan.rules = document_rules(options, *plan.tokenizer);
  plan.format = stored_format(options.format, plan.tokenizer->traits().size);
  std::set<std::string> stems;
  for (std::size_t i = 0; i < plan.rules.datasets(); ++i) {
    const std::string& key = options.json_keys[i % plan.rules.keys()];
    const bool held_out = i >= plan.rules.keys();
    plan.datasets.push_back({key, held_out, dataset_stem(options, key, held_out),
                             options.valid_fraction == 0 ? dataset_stem(options, key, true) : ""});
    require(stems.insert(plan.datasets.back().stem).second,
            fmt::format("two datasets would be named {}", plan.datasets.back().stem));
  }
  const LoadedTokenizer::Traits& traits = plan.tokenizer->traits();
  plan.manifest = manifest_of(options);
  std::error_code no_path;  // for a vocabulary and merges
  plan.manifest.tokenizer = {
      std::filesystem::absolute(options.tokenizer_model, no_path).string(), traits.digest, traits.size,
      plan.rules.delimiter_before ? plan.rules.delimiter_before : plan.rules.delimiter_after};
  return plan;
}

Input find_documents(Job& job, const TokenizeOptions& options) {
  require(!options.input.empty(), "--input needs a file");
  InputFinder finder(job.stop(), job.warner());
  Input all{list_some(options.input, 1)};
  for (const std::string& name : options.input)
    std::ranges::move(finder.find(name).files, std::back_inserter(all.files));
  return all;
}

}  // namespace lmprep
