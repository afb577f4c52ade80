#include <fmt/core.h>

#include "command.hpp"
#include "common_flags.hpp"
#include "lmprep/merge.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

/// What the two commands share. `Make` returns the number of symbols.
template <class Options, auto Make>
class DictCommand : public Command {
 public:
  void run() override {
    const std::uint64_t symbols = Make(options, Supervisor(job_, options.resources).monitor());
    if (!job_.quiet) print(fmt::format("{}: {} symbols\n", printable(options.output), symbols));
  }

 protected:
  void declare_output(Flags& flags) {
    flags.text("--output", "FILE", options.output, "The new dictionary").required = true;
    declare_publishing(flags, options.overwrite, options.sync);
    job_.declare(flags, options.resources);
  }

  Options options;

 private:
  JobFlags job_;
};

class DictMergeCommand : public DictCommand<MergeDictionariesOptions, merge_dictionaries> {
  void declare(Flags& flags) override {
    flags.list("inputs", "FILE", options.inputs, "Dictionaries, made without limits").required = true;
    flags.number("--thresholdsrc", options.thresholdsrc, "Keep words that occur at least N times in all");
    flags.number("--nwordssrc", options.nwordssrc, "Keep at most N symbols, the special ones included");
    flags.number("--padding-factor", options.padding_factor, "Pad the size to a multiple of N (default: 8)");
    declare_output(flags);
  }
};

class DictConvertCommand : public DictCommand<ConvertDictionaryOptions, convert_dictionary> {
  void declare(Flags& flags) override {
    flags.text("input", "FILE", options.input, "A SentencePiece .vocab, or a word a line").required = true;
    declare_output(flags);
  }
};

}  // namespace

CommandInfo dict_merge_command() {
  return {"dict merge", "Sum dictionaries into one",
          "lmprep dict merge de/dict.txt fr/dict.txt --nwordssrc 32000 --output dict.txt",
          make_command<DictMergeCommand>};
}

CommandInfo dict_convert_command() {
  return {"dict convert", "Make a dictionary from a SentencePiece .vocab or a word list",
          "lmprep dict convert spm.vocab --output dict.txt", make_command<DictConvertCommand>};
}

}  // namespace lmprep::cli
