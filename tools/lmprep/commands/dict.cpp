#include <fmt/core.h>

#include "cli/job_command.hpp"
#include "lmprep/merge.hpp"

namespace lmprep::cli {
namespace {

/// `Make` returns the number of symbols.
template <class Options, auto Make>
class DictCommand : public ReportingCommand<Options> {
  void run() override {
    const std::uint64_t symbols = this->supervise(Make);
    this->tell({{"output", this->options.output}, {"symbols", symbols}},
               fmt::format("{}: {}\n", printable(this->options.output), counted(symbols, "symbol")));
  }
};

using DictMergeCommand = DictCommand<MergeDictionariesOptions, merge_dictionaries>;
using DictConvertCommand = DictCommand<ConvertDictionaryOptions, convert_dictionary>;

const Registration<DictMergeCommand> kDictMergeCommand({
    .name = "dict merge",
    .purpose = Purpose::make_vocabulary,
    .summary = "Sum dictionaries into one",
    .example = "lmprep dict merge de/dict.txt fr/dict.txt --nwordssrc 32000 --output dict.txt",
});

const Registration<DictConvertCommand> kDictConvertCommand({
    .name = "dict convert",
    .purpose = Purpose::make_vocabulary,
    .summary = "Make a dictionary from a SentencePiece .vocab or a word list",
    .example = "lmprep dict convert spm.vocab --output dict.txt",
});

}  // namespace
}  // namespace lmprep::cli
