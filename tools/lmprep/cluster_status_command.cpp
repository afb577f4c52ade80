#include "cluster_status_command.hpp"

#include <fmt/core.h>

#include <map>

#include "command.hpp"
#include "console.hpp"
#include "shard_list.hpp"

namespace lmprep::cli {
namespace {

std::string describe_task(const TaskStatus& task) {
  switch (task.state) {
    case TaskStatus::State::started:
      return fmt::format("started by {}, and still running or killed", printable(task.runner));
    case TaskStatus::State::failed:
      return fmt::format("failed in {}: {}", printable(task.runner), printable(task.failure));
    default:
      return "not started";
  }
}

class ClusterStatusCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("directory", "DIR", directory_, "The job's destination").required = true;
  }

  void run() override {
    const std::vector<ShardStatus> jobs = shard_status(directory_);
    if (jobs.empty())
      throw Error(ErrorKind::not_found, "no job of 'lmprep cluster' has this destination", directory_);
    for (const ShardStatus& job : jobs) print(format_status(job));
  }

 private:
  std::string directory_;
};

}  // namespace

std::string format_status(const ShardStatus& status) {
  std::string text = fmt::format("{}: {} (stage files and logs: {})\n", printable(status.name),
                                 status.finished() ? "finished" : "not finished", printable(status.folder));
  for (const StageStatus& stage : status.stages) {
    const std::vector<std::size_t> unfinished = stage.unfinished();
    text += fmt::format("  {:<8}{}/{} done\n", to_string(stage.stage), stage.tasks.size() - unfinished.size(),
                        stage.tasks.size());
    if (std::ranges::count(stage.tasks, TaskStatus::State::waiting, &TaskStatus::state) ==
        std::ssize(stage.tasks))
      continue;
    std::map<std::string, std::vector<std::size_t>> shards_by_state;
    for (const std::size_t shard : unfinished)
      shards_by_state[describe_task(stage.tasks[shard])].push_back(shard);
    for (const auto& [state, shards] : shards_by_state)
      text += fmt::format("    shard {}: {}\n", format_shards(shards), state);
  }
  return text;
}

CommandInfo cluster_status_command() {
  return {"cluster status", "Show which shards are done, and why any failed",
          "lmprep cluster status data-bin", make_command<ClusterStatusCommand>};
}

}  // namespace lmprep::cli
