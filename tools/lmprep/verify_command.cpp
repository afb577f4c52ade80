#include <fmt/core.h>

#include "command.hpp"
#include "common_flags.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

std::string describe_counts(const Verdict& verdict) {
  std::string text = verdict.documents ? fmt::format("{} documents, ", *verdict.documents) : "";
  // llm.c's files are cut by tokens, and have no count of sentences.
  if (verdict.sentences != 0 || verdict.tokens == 0) text += fmt::format("{} sentences, ", verdict.sentences);
  return text + fmt::format("{} tokens", verdict.tokens);
}

class VerifyCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("path", "DIR|PREFIX", options_.path, "A folder of datasets, or one of them").required = true;
    flags.toggle("--repair", options_.repair, "Rebuild wrong offsets from the sizes; keeps PREFIX.idx.orig");
    declare_dictionary_choice(flags, options_.dictionary);
    job_.declare(flags, options_.resources);
  }

  void run() override {
    const std::vector<Verdict> verdicts = verify(options_, Supervisor(job_, options_.resources).monitor());
    std::size_t faults = 0;
    for (const Verdict& verdict : verdicts) {
      const std::string name = printable(verdict.prefix);
      if (!verdict.old_index.empty())
        print(fmt::format("{}: repaired; the old index is {}\n", name, printable(verdict.old_index)));
      if (verdict.fault) {
        complain(*verdict.fault, "error");
        ++faults;
      } else if (!job_.quiet) {
        print(fmt::format("{}: ok, {}, {}\n", name, describe_counts(verdict),
                          verdict.digests_checked ? "digests match" : "no manifest"));
      }
    }
    if (faults != 0)
      throw Error(ErrorKind::data, fmt::format("{} of {} dataset(s) failed", faults, verdicts.size()));
  }

 private:
  VerifyOptions options_;
  JobFlags job_;
};

}  // namespace

CommandInfo verify_command() {
  return {"verify", "Check datasets' structure, ids, pairs and digests", "lmprep verify data-bin",
          make_command<VerifyCommand>};
}

}  // namespace lmprep::cli
