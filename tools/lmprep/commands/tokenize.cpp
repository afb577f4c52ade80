#include <fmt/core.h>

#include "cli/foreign_flags.hpp"
#include "cli/job_command.hpp"

namespace lmprep::cli {
namespace {

std::string describe_dataset(const TokenizedDataset& dataset) {
  return fmt::format("{}: {}\n", describe_prefixes(dataset.prefixes),
                     describe_size(dataset.documents, dataset.sentences, dataset.tokens));
}

std::string describe_tokens(const std::vector<SpecialToken>& tokens) {
  std::vector<std::string> each;
  each.reserve(tokens.size());
  for (const SpecialToken& token : tokens)
    each.push_back(fmt::format("{} ({})", printable(token.text), token.id));
  return each.empty() ? "none" : joined(each, " ");
}

/// A wrong BOS or delimiter shows nowhere else before training.
std::string describe_framing(const TokenizeReport& report) {
  std::string text = "BOS: " + describe_tokens(report.text_start);
  if (!report.text_end.empty()) text += "; EOS: " + describe_tokens(report.text_end);
  return text + "; delimiter: " + (report.delimiter ? describe_tokens({*report.delimiter}) : "none") + "\n";
}

class TokenizeCommand : public ShardableCommand<TokenizeOptions, TokenizeReport, tokenize> {
  void declare_own(OptionList& flags) override {
    ShardableCommand::declare_own(flags);
    declare_megatron_flags(flags);
  }

  std::string destination() const override { return folder_of(options.output_prefix); }

  std::string summary(const TokenizeReport& report) const override {
    std::string text;
    for (const TokenizedDataset& dataset : report.datasets) text += describe_dataset(dataset);
    text += describe_where(report.where);
    text += describe_skipped(report.skipped_records);
    return text + describe_mask(report.mask_readers) + describe_framing(report) + "Read " +
           counted(report.input_files, "input file") + "\n";
  }

  std::string throughput(const TokenizeReport& report) const override {
    std::uint64_t tokens = 0;
    for (const TokenizedDataset& dataset : report.datasets) tokens += dataset.tokens;
    return format_throughput(report.text_bytes, tokens, report.timings);
  }
};

const Registration<TokenizeCommand> kTokenizeCommand({
    .name = "tokenize",
    .purpose = Purpose::make_data,
    .summary = "Turn documents into subword ids, as Megatron's preprocess_data.py does",
    .example = "lmprep tokenize --input 'corpus/*.jsonl.zst' --tokenizer-model gpt2 --append-eod \\\n"
               "      --output-prefix data/web",
});

}  // namespace
}  // namespace lmprep::cli
