#include <fmt/core.h>

#include "cli/job_command.hpp"
#include "lmprep/learn.hpp"

namespace lmprep::cli {
namespace {

class LearnBpeCommand : public ShardableCommand<LearnBpeOptions, LearnBpeReport, learn_bpe> {
  std::string destination() const override {
    return options.type == BpeType::codes ? folder_of(options.output) : options.output;
  }

  std::string summary(const LearnBpeReport& report) const override {
    std::string text =
        fmt::format("Read {}: {}, {}\n", counted(report.input_files, "input file"),
                    counted(report.documents, "document"), counted(report.distinct_pieces, "distinct piece"));
    text += describe_where(report.where);
    text += describe_skipped(report.skipped_records);
    return text + fmt::format("{}: {}, {}; {:.3f} bytes per token\n", printable(report.output),
                              counted(report.vocab_size, "token"), counted(report.merges, "merge"),
                              report.bytes_per_token);
  }

  // The bytes per token are to be the last line. --timings has the speed.
  std::string throughput(const LearnBpeReport& /*report*/) const override { return ""; }
};

const Registration<LearnBpeCommand> kLearnBpeCommand({
    .name = "learn-bpe",
    .purpose = Purpose::make_vocabulary,
    .summary = "Learn a BPE, as Hugging Face's BpeTrainer or subword-nmt does",
    .example = "lmprep learn-bpe --input 'corpus/*.parquet' --vocab-size 32768 \\\n"
               "      --special-tokens '<|endoftext|>' --output tokenizer",
});

}  // namespace
}  // namespace lmprep::cli
