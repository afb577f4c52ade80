#include <fmt/core.h>

#include "cli/job_command.hpp"
#include "lmprep/merge.hpp"

namespace lmprep::cli {
namespace {

class MergeCommand : public ReportingCommand<MergeOptions> {
  void run() override {
    const MergeReport report = supervise(merge);
    tell(report_json(report), fmt::format("{}: {}\n", printable(options.output),
                                          describe_size(report.documents, report.sentences, report.tokens)) +
                                  describe_mask(report.mask_readers));
  }
};

const Registration<MergeCommand> kMergeCommand({
    .name = "merge",
    .purpose = Purpose::use_data,
    .summary = "Concatenate datasets",
    .example = "lmprep merge part1/train part2/train --output data-bin/train",
});

}  // namespace
}  // namespace lmprep::cli
