#include "cli/command.hpp"
#include "console/console.hpp"
#include "console/report_json.hpp"
#include "console/shard_status.hpp"

namespace lmprep::cli {
namespace {

class ClusterStatusCommand : public Command {
 public:
  void declare(OptionList& flags) override {
    flags.path("directory", directory_, "DIR", "The job's destination").positional().required();
    declare_json_flag(flags, wants_json_);
  }

  void run() override {
    const std::vector<ShardStatus> jobs = shard_status(directory_);
    if (jobs.empty())
      throw Error(ErrorKind::not_found,
                  "no job of 'lmprep cluster' has this destination, unless another release began it",
                  directory_);
    if (wants_json_) return print_json(status_json(jobs));
    for (const ShardStatus& job : jobs) print(format_status(job));
  }

 private:
  std::string directory_;
  bool wants_json_ = false;
};

const Registration<ClusterStatusCommand> kClusterStatusCommand({
    .name = "cluster status",
    .purpose = Purpose::use_machines,
    .summary = "Show which shards are done, and why any failed",
    .example = "lmprep cluster status data-bin",
});

}  // namespace
}  // namespace lmprep::cli
