#include <fmt/core.h>

#include "cli/job_command.hpp"
#include "lmprep/examine.hpp"

namespace lmprep::cli {
namespace {

class VerifyCommand : public ReportingCommand<VerifyOptions> {
  void run() override {
    const std::vector<Verdict> verdicts = supervise(verify);
    std::size_t faults = 0;
    std::string summary;
    for (const Verdict& verdict : verdicts) {
      const std::string name = printable(verdict.prefix);
      if (!verdict.old_index.empty() && !json_flag)
        print(fmt::format("{}: repaired; the old index is {}\n", name, printable(verdict.old_index)));
      if (verdict.fault) {
        complain(*verdict.fault, "error");
        ++faults;
      } else {
        summary += fmt::format(
            "{}: ok, {}, {}\n", name, describe_size(verdict.documents, verdict.sentences, verdict.tokens),
            verdict.digests_checked ? "digests match" : "no manifest, so no digests were compared");
      }
    }
    tell({{"datasets", report_json(verdicts)}}, summary);
    if (faults != 0)
      throw Error(ErrorKind::data,
                  fmt::format("{} of {} failed", format_count(faults), counted(verdicts.size(), "dataset")));
  }
};

const Registration<VerifyCommand> kVerifyCommand({
    .name = "verify",
    .purpose = Purpose::use_data,
    .summary = "Check datasets' structure, ids, pairs and digests",
    .example = "lmprep verify data-bin",
});

}  // namespace
}  // namespace lmprep::cli
