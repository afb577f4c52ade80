#include <fmt/core.h>

#include "command.hpp"
#include "common_flags.hpp"
#include "lmprep/merge.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

class MergeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("prefixes", "PREFIX", options_.prefixes, "The datasets, in order").required = true;
    flags.text("--output", "PREFIX", options_.output, "The new dataset; its folder also gets the dictionary")
        .required = true;
    declare_publishing(flags, options_.overwrite, options_.sync);
    job_.declare(flags, options_.resources);
  }

  void run() override {
    const MergeReport report = merge(options_, Supervisor(job_, options_.resources).monitor());
    if (!job_.quiet)
      print(fmt::format("{}: {} sentences, {} tokens\n", printable(options_.output), report.sentences,
                        report.tokens));
  }

 private:
  MergeOptions options_;
  JobFlags job_;
};

}  // namespace

CommandInfo merge_command() {
  return {"merge", "Concatenate datasets", "lmprep merge part1/train part2/train --output data-bin/train",
          make_command<MergeCommand>};
}

}  // namespace lmprep::cli
