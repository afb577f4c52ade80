#include <fmt/core.h>

#include <cstdio>

#include "command.hpp"
#include "fairseq_flags.hpp"
#include "lmprep/preprocess.hpp"
#include "slurm_task.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

/// Three significant digits, and never a bare integer, as fairseq's Python prints it.
std::string percentage(std::uint64_t part, std::uint64_t whole) {
  const std::string text = fmt::format(
      "{:.3g}", whole == 0 ? 0.0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

/// fairseq's lines, which scripts parse, and then the throughput.
std::string summarize(const PreprocessOptions& options, const PreprocessReport& report) {
  std::string text;
  const auto add = [&](const std::string& line) { text += printable(line) + "\n"; };
  for (const DictionaryReport& dictionary : report.dictionaries) {
    const std::string language = dictionary.language.empty() ? "None" : dictionary.language;
    add(fmt::format("[{}] Dictionary: {} types", language, dictionary.symbols));
    for (const DatasetReport& dataset : report.datasets) {
      if (dataset.alignments || dataset.language != dictionary.language) continue;
      std::string line = fmt::format("[{}] {}: {} sents, {} tokens", language, dataset.input,
                                     dataset.sentences, dataset.tokens);
      if (options.dataset_impl != DatasetImpl::raw)
        line += fmt::format(", {}% replaced (by <unk>)", percentage(dataset.replaced, dataset.tokens));
      add(line);
    }
  }
  for (const DatasetReport& dataset : report.datasets) {
    if (dataset.alignments)
      add(fmt::format("[alignments] {}: parsed {} alignments", dataset.input, dataset.sentences));
  }
  add("Wrote preprocessed data to " + options.destdir);
  return text;
}

/// The datasets are in place by now, so a log that cannot be written is not a failed run.
void append_to_log(const std::string& destination, const std::string& text) {
  const std::string path = destination + "/preprocess.log";
  std::FILE* log = std::fopen(path.c_str(), "ae");
  const bool written = log != nullptr && std::fwrite(text.data(), 1, text.size(), log) == text.size();
  if (log == nullptr || std::fclose(log) != 0 || !written)
    complain({"cannot write the log", path}, "warning");
}

class PreprocessCommand : public ShardableCommand {
 public:
  void declare(Flags& flags) override {
    declare_inputs(flags);
    declare_dictionary(flags);
    declare_outputs(flags);
    declare_text(flags);
    job_.declare(flags, options_.resources);

    flags.toggle("--timings", timings_, "Print wall and CPU time for each phase");
    declare_idle_fairseq_flags(flags, warnings_);
  }

  void run() override {
    refuse_identical_tasks(options_.destdir);
    for (const Message& warning : warnings_) warn_once(warning);
    const PreprocessReport report = preprocess(options_, Supervisor(job_, options_.resources).monitor());
    announce(report, format_throughput(report.text_bytes, report.text_tokens, report.timings) + "\n");
  }

  std::string destination() const override { return options_.destdir; }
  bool quiet() const override { return job_.quiet; }

  ShardStatus plan(const Sharding& sharding, const ShardPlanning& planning) override {
    for (const Message& warning : warnings_) warn_once(warning);
    return plan_shards(options_, sharding, planning, {.on_warning = warn_once});
  }

  void run_task(const Sharding& sharding, const StageTask& task) override {
    const auto report = run_stage(options_, sharding, task, Supervisor(job_, options_.resources).monitor());
    if (report) announce(*report, "");  // its time is only the last stage's
  }

 private:
  void announce(const PreprocessReport& report, const std::string& throughput) {
    const std::string summary = summarize(options_, report) + throughput;
    const std::string timings = timings_ ? format_timings(report.timings) : "";
    std::string log;
    warnings_.insert(warnings_.end(), report.warnings.begin(), report.warnings.end());
    for (const Message& warning : warnings_) log += to_string(warning, "warning") + "\n";
    append_to_log(options_.destdir, log + summary + timings);
    print(job_.quiet ? timings : summary + timings);
  }

  void declare_inputs(Flags& flags) {
    flags.group("Inputs (a file, compressed or not; ARCHIVE/MEMBER; a quoted glob; - for standard input)");
    flags.text("--trainpref", "PREFIX", options_.trainpref,
               "Training text, from which dictionaries are built");
    flags.text("--validpref", "PREFIX,...", options_.validpref, "Validation texts");
    flags.text("--testpref", "PREFIX,...", options_.testpref, "Test texts");
    flags.toggle("--only-source", options_.only_source, "There is no target side, as for a language model");
    flags.text("-s,--source-lang", "LANG", options_.source_lang, "Read PREFIX.LANG as the source");
    flags.text("-t,--target-lang", "LANG", options_.target_lang, "Read PREFIX.LANG as the target");
    flags.text("--align-suffix", "SUFFIX", options_.align_suffix,
               "Also store the word alignments in PREFIX.SUFFIX");
    flags.text("--alignfile", "FILE", options_.alignfile, "List the word pairs that these alignments link");
  }

  void declare_dictionary(Flags& flags) {
    flags.group("Dictionaries");
    flags.text("--srcdict", "FILE", options_.srcdict, "Use this dictionary for the source");
    flags.text("--tgtdict", "FILE", options_.tgtdict, "Use this dictionary for the target");
    flags.toggle("--joined-dictionary", options_.joined_dictionary, "One dictionary for both sides");
    flags.number("--thresholdsrc", options_.thresholdsrc, "Keep source words that occur at least N times");
    flags.number("--thresholdtgt", options_.thresholdtgt, "The same for the target");
    flags.number("--nwordssrc", options_.nwordssrc,
                 "Keep at most N source symbols, the special ones included");
    flags.number("--nwordstgt", options_.nwordstgt, "The same for the target");
    flags.number("--padding-factor", options_.padding_factor, "Pad the size to a multiple of N (default: 8)");
    flags.text("--task", "NAME", options_.task, "fairseq's task; a few add special symbols");
  }

  void declare_outputs(Flags& flags) {
    flags.group("Outputs");
    flags.text("--destdir", "DIR", options_.destdir, "Where to write (default: data-bin)");
    Flag& impl = flags.choice("--dataset-impl", options_.dataset_impl, {"mmap", "lazy", "cached", "raw"},
                              "The layout (default: mmap)");
    impl.set = [set = impl.set](const std::string& name) {
      if (name != "huffman" && name != "fasta") return set(name);
      throw Error(ErrorKind::usage,
                  "--dataset-impl " + name + " cannot be written, by fairseq-preprocess either; use mmap");
    };
    flags.toggle("--dict-only", options_.dict_only, "Write only the dictionaries");
    declare_publishing(flags, options_.overwrite, options_.sync);
    flags.toggle("--exact-fairseq", options_.exact_fairseq,
                 "Write fairseq's bytes even where they make a wrong dataset");
  }

  void declare_text(Flags& flags) {
    TextOptions& text = options_.text;
    flags.group("Text");
    flags.text("--encoding", "NAME", text.encoding,
               "Any of ICU's (default: UTF-8, or what a byte-order mark says)");
    flags.choice("--errors", text.errors, {"strict", "replace", "skip"},
                 "On invalid text: stop (default), put U+FFFD, or drop the line");
    flags.choice("--line-ends", text.line_ends, {"any", "lf"},
                 "Whether a lone CR ends a line (default) or is a space");
    flags.choice("--normalize", text.normalize, {"none", "nfc", "nfd", "nfkc", "nfkd"},
                 "Unicode normalization");
    flags.toggle("--lowercase", text.lowercase, "Lower the case of the text");
    flags.choice("--segment", text.segment, {"spaces", "words"},
                 "Split at spaces (default), or at Unicode word boundaries too");
    flags.text("--subword", "FILE|DIR", options_.subword,
               "Apply this BPE or SentencePiece model first, as fairseq's recipes do");
  }

  PreprocessOptions options_;
  JobFlags job_;
  bool timings_ = false;
  std::vector<Message> warnings_;
};

}  // namespace

CommandInfo preprocess_command() {
  return {"preprocess", "Turn text into a dictionary and datasets, as fairseq-preprocess does",
          "lmprep preprocess --only-source --trainpref wiki.train.tokens --validpref wiki.valid.tokens \\\n"
          "      --testpref wiki.test.tokens --destdir data-bin/wikitext-103",
          make_command<PreprocessCommand>};
}

}  // namespace lmprep::cli
