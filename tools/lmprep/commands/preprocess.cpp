#include <fmt/core.h>

#include <cstdio>

#include "cli/foreign_flags.hpp"
#include "cli/job_command.hpp"

namespace lmprep::cli {
namespace {

/// Three significant digits, and never a bare integer, as fairseq's Python prints it.
std::string percentage(std::uint64_t part, std::uint64_t whole) {
  const std::string text = fmt::format(
      "{:.3g}", whole == 0 ? 0.0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

/// Says why a dictionary has more types than the text has words.
std::string explain_size(const DictionaryReport& dictionary) {
  const std::uint64_t words = dictionary.symbols - dictionary.specials - dictionary.padding;
  return fmt::format("{}: {}, {}, {} of padding", dictionary.path, counted(words, "word"),
                     counted(dictionary.specials, "special symbol"), format_count(dictionary.padding));
}

/// fairseq's lines come first, since scripts parse them.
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
  for (const DictionaryReport& dictionary : report.dictionaries) add(explain_size(dictionary));
  for (const DatasetReport& dataset : report.datasets) {
    if (dataset.where) text += printable(dataset.prefix) + ": " + describe_where(dataset.where);
  }
  add("Read " + counted(report.input_files, "input file"));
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

class PreprocessCommand : public ShardableCommand<PreprocessOptions, PreprocessReport, preprocess> {
  void declare_own(OptionList& flags) override {
    ShardableCommand::declare_own(flags);
    declare_fairseq_flags(flags, flag_warnings_);
  }

  std::string destination() const override { return options.destdir; }
  std::string summary(const PreprocessReport& report) const override { return summarize(options, report); }

  std::string throughput(const PreprocessReport& report) const override {
    return format_throughput(report.text_bytes, report.text_tokens, report.timings);
  }

  void log(const PreprocessReport& report, const std::string& text) const override {
    std::string warnings;
    for (const Message& warning : flag_warnings_) warnings += to_string(warning, "warning") + "\n";
    for (const Message& warning : report.warnings) warnings += to_string(warning, "warning") + "\n";
    append_to_log(options.destdir, warnings + text);
  }

  std::vector<Message> flag_warnings_;
};

const Registration<PreprocessCommand> kPreprocessCommand({
    .name = "preprocess",
    .purpose = Purpose::make_data,
    .summary = "Turn text into a dictionary and datasets, as fairseq-preprocess does",
    .example =
        "lmprep preprocess --only-source --trainpref wiki.train.tokens --validpref wiki.valid.tokens \\\n"
        "      --testpref wiki.test.tokens --destdir data-bin/wikitext-103",
});

}  // namespace
}  // namespace lmprep::cli
