#include <fmt/core.h>

#include <cstdlib>

#include "command.hpp"
#include "lmprep/tokenize.hpp"
#include "slurm_task.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

double parse_fraction(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (!text.empty() && *end == '\0') return value;
  throw Error(ErrorKind::usage, "--valid-fraction takes a number such as 0.001, not '" + text + "'");
}

std::string summarize_tokenizing(const TokenizeReport& report) {
  std::string text;
  for (const TokenizedDataset& dataset : report.datasets) {
    const std::size_t files = dataset.prefixes.size();
    text += fmt::format("{}{}: {} documents, {} sentences, {} tokens\n", printable(dataset.prefixes[0]),
                        files > 1 ? fmt::format(" and {} more", files - 1) : "", dataset.documents,
                        dataset.sentences, dataset.tokens);
  }
  if (report.skipped_records != 0)
    text += fmt::format("Skipped {} invalid record(s)\n", report.skipped_records);
  return text;
}

/// The flags of Megatron's preprocess_data.py that lmprep has no use for, or does not implement.
void declare_other_megatron_flags(Flags& flags) {
  flags.group("");
  const auto ignore = [](const std::string& /*value*/) {};
  for (const char* name : {"--log-interval", "--partitions"})
    flags.custom(name, "N", "", [name](const std::string& text) { parse_number<std::uint64_t>(name, text); });
  flags.custom("--keep-sequential-samples", "", "", ignore);
  const auto refuse = [&](const char* name, const char* value_name) {
    flags
        .custom(name, value_name, "",
                [name](const std::string& /*value*/) {
                  throw Error(ErrorKind::usage, fmt::format("lmprep does not implement Megatron's {}", name));
                })
        .is_list = *value_name != '\0';
  };
  for (const char* name :
       {"--split-sentences", "--keep-newlines", "--find-optimal-num-workers", "--trust-remote-code",
        "--legacy-tokenizer", "--tokenizer-sentencepiece-legacy", "--tokenizer-hf-use-fast",
        "--tokenizer-hf-no-use-fast", "--tokenizer-hf-include-special-tokens"}) {
    refuse(name, "");
  }
  for (const char* name :
       {"--lang", "--workers-to-check", "--max-documents", "--performance-dir", "--vocab-size",
        "--padded-vocab-size", "--vocab-extra-ids", "--tokenizer-metadata", "--tokenizer-special-tokens",
        "--tiktoken-pattern", "--tiktoken-num-special-tokens", "--tiktoken-special-tokens"}) {
    refuse(name, "VALUE");
  }
}

class TokenizeCommand : public ShardableCommand {
 public:
  void declare(Flags& flags) override {
    declare_inputs(flags);
    declare_tokenizer(flags);
    declare_outputs(flags);
    job_.declare(flags, options_.resources);
    flags.toggle("--timings", timings_, "Print wall and CPU time for each phase");
    declare_other_megatron_flags(flags);
  }

  void run() override {
    refuse_identical_tasks(destination());
    const TokenizeReport report = tokenize(options(), Supervisor(job_, options_.resources).monitor());
    std::uint64_t tokens = 0;
    for (const TokenizedDataset& dataset : report.datasets) tokens += dataset.tokens;
    announce(report, format_throughput(report.text_bytes, tokens, report.timings) + "\n");
  }

  std::string destination() const override {
    const std::size_t slash = options_.output_prefix.rfind('/');
    return slash == std::string::npos ? "."
                                      : options_.output_prefix.substr(0, std::max<std::size_t>(slash, 1));
  }
  bool quiet() const override { return job_.quiet; }

  ShardStatus plan(const Sharding& sharding, const ShardPlanning& planning) override {
    return plan_shards(options(), sharding, planning, {.on_warning = warn_once});
  }

  void run_task(const Sharding& sharding, const StageTask& task) override {
    const auto report = run_stage(options(), sharding, task, Supervisor(job_, options_.resources).monitor());
    if (report) announce(*report, "");  // its time is only the last stage's
  }

 private:
  const TokenizeOptions& options() {
    if (!json_keys_.empty()) options_.json_keys = json_keys_;
    return options_;
  }

  void announce(const TokenizeReport& report, const std::string& throughput) const {
    if (!job_.quiet) print(summarize_tokenizing(report) + throughput);
    if (timings_) print(format_timings(report.timings));
  }

  void declare_inputs(Flags& flags) {
    flags.group("Inputs (a file, compressed or not; ARCHIVE/MEMBER; a quoted glob; - for standard input)");
    flags.list("--input", "FILE", options_.input, "The documents, one a line").required = true;
    flags.choice("--input-format", options_.input_format, {"jsonl", "lines", "text"},
                 "JSON Lines (default), a document a line, or a document a file");
    flags.list("--json-keys", "KEY", json_keys_, "A dataset for each (default: text); a.b is a nested key");
    flags.number("--max-record-bytes", options_.max_record_bytes, "Refuse longer lines (default: 256 MiB)");
    flags.text("--encoding", "NAME", options_.encoding, "Any of ICU's (default: UTF-8)");
    flags.choice("--errors", options_.errors, {"strict", "replace", "skip"},
                 "On a bad record: stop (default), mend its UTF-8, or drop it");
    flags.choice("--line-ends", options_.line_ends, {"any", "lf"},
                 "Whether a lone CR ends a line (default) or is a space");
  }

  void declare_tokenizer(Flags& flags) {
    flags.group("Tokenizer");
    flags.text("--tokenizer-model", "FILE|DIR", options_.tokenizer_model,
               "A tokenizer.json, a SentencePiece .model, or a folder");
    flags.text("--vocab-file", "FILE", options_.vocab_file, "Or a vocabulary like GPT-2's");
    flags.text("--merge-file", "FILE", options_.merge_file, "And its merges");
    flags.text("--tokenizer-type", "NAME", options_.tokenizer_type, "Megatron's name for it; only checked");
    flags.toggle("--append-eod", options_.append_eod, "End each document with the delimiter");
    flags.text("--eod-token", "TOKEN", options_.eod_token, "The delimiter (default: the tokenizer's EOS)");
    flags.toggle("--tokenizer-hf-no-include-special-tokens", options_.tokenizer_hf_no_include_special_tokens,
                 "Leave out the BOS and EOS that the tokenizer puts around a text");
  }

  void declare_outputs(Flags& flags) {
    flags.group("Outputs");
    flags.text("--output-prefix", "PREFIX", options_.output_prefix, "Write PREFIX_KEY_document.bin and .idx")
        .required = true;
    flags.choice("--format", options_.format, {"megatron", "nanogpt", "llmc"},
                 "The flat formats write PREFIX_train.bin or its shards");
    flags.number("--shard-tokens", options_.shard_tokens, "Tokens in each of llm.c's files (default: 10^8)");
    flags.custom("--valid-fraction", "F", "Hold out about this share of the documents",
                 [this](const std::string& text) { options_.valid_fraction = parse_fraction(text); });
    flags.number("--seed", options_.seed, "Decides which (default: 0)");
    flags.choice("--hold-out-by", options_.hold_out_by, {"record", "text"},
                 "Decide by the whole record (default), or keep equal texts together");
    flags.choice("--dtype", options_.dtype, {"auto", "uint16", "int32"},
                 "How ids are stored (default: as the format's own tool would)");
    declare_publishing(flags, options_.overwrite, options_.sync);
  }

  TokenizeOptions options_;
  std::vector<std::string> json_keys_;
  JobFlags job_;
  bool timings_ = false;
};

}  // namespace

CommandInfo tokenize_command() {
  return {"tokenize", "Turn documents into subword ids, as Megatron's preprocess_data.py does",
          "lmprep tokenize --input 'corpus/*.jsonl.zst' --tokenizer-model gpt2 --append-eod --output-prefix "
          "data/web",
          make_command<TokenizeCommand>};
}

}  // namespace lmprep::cli
