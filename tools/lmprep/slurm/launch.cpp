#include "slurm/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "console/console.hpp"
#include "console/shard_status.hpp"
#include "slurm/child_process.hpp"
#include "slurm/queue.hpp"

namespace lmprep::cli {
namespace {

/// Within Slurm's default MaxArraySize. With more shards than this, a task runs several.
constexpr std::size_t kLargestArray = 1000;

/// Bash that runs the share of `stage` which the variable `index` picks, out of `shares`.
std::string task_line(const ClusterJob& job, const StageStatus& stage, std::string_view index,
                      std::size_t shares) {
  std::vector<std::string> words = {std::filesystem::read_symlink("/proc/self/exe"), "cluster", "--shards",
                                    std::to_string(job.sharding.shards)};
  if (job.sharding.keep_shards) words.emplace_back("--keep-shards");
  words.insert(words.end(), {"--stage", std::string(to_string(stage.stage)), "--shard",
                             format_shards(stage.unfinished())});
  const std::string share = shares > 1 ? fmt::format(" --share \"${}/{}\"", index, shares) : "";
  // If the folder is missing on the node, Slurm would carry on in /tmp.
  return fmt::format("cd {} && exec {}{} {}", shell_quote(std::filesystem::current_path().string()),
                     shell_join(words), share, shell_join(job.command));
}

std::string job_name(const ShardStatus& status, Stage stage) {
  const std::size_t hash =
      std::hash<std::string>()(std::filesystem::weakly_canonical(std::filesystem::absolute(status.folder)));
  return fmt::format("lmprep-{}-{:08x}", to_string(stage), hash & 0xFFFFFFFF);
}

/// Slurm expands `%` in a log's name, and cannot be given a backslash at all.
std::string log_pattern(const ShardStatus& status, Stage stage, bool array) {
  std::string pattern;
  for (const char c : std::filesystem::absolute(status.folder).string())
    pattern += c == '%' ? "%%" : std::string(1, c);
  if (pattern.find('\\') != std::string::npos) return "/dev/null";
  return fmt::format("{}/{}-{}.log", pattern, to_string(stage), array ? "%A_%a" : "%j");
}

struct BatchJob {
  std::vector<std::string> command;
  std::string script;
};

// The user's flags come after the defaults that they may override, and before those that the chain needs.
BatchJob batch_job(const ClusterJob& job, const ShardStatus& status, const StageStatus& stage,
                   const Submission& submission, const SlurmJob& after) {
  const bool array = tasks_of(stage.stage, SIZE_MAX) > 1;
  const std::size_t tasks = std::min(stage.unfinished().size(), kLargestArray);
  std::vector<std::string> command = {"sbatch", "--parsable", "--job-name=" + job_name(status, stage.stage),
                                      "--output=" + log_pattern(status, stage.stage, array)};
  command.insert(command.end(), submission.sbatch.words.begin(), submission.sbatch.words.end());
  if (!after.id.empty()) command.push_back("--dependency=afterok:" + after.id);
  // Given several clusters, sbatch would choose anew, and an id means nothing on another one.
  if (!after.cluster.empty()) command.push_back("--clusters=" + after.cluster);
  if (submission.wait && stage.stage == Stage::finish) command.emplace_back("--wait");

  std::string script =
      "#!/bin/bash\n#SBATCH --nodes=1\n#SBATCH --ntasks=1\n#SBATCH --kill-on-invalid-dep=yes\n";
  if (!submission.sbatch.chooses_cpus) script += "#SBATCH --exclusive\n";
  if (array) script += fmt::format("#SBATCH --array=0-{}\n", tasks - 1);
  script += "unset \"${!SLURM_STEP_@}\"  # inherited, if a step submitted this\n";
  return {command, script + task_line(job, stage, "SLURM_ARRAY_TASK_ID", tasks) + "\n"};
}

/// The id is empty if Slurm refused the job.
SlurmJob submit(const BatchJob& batch, const StageStatus& stage, const Submission& submission) {
  SlurmJob job;
  const auto take_id = [&](const std::string& line) {
    const std::size_t semicolon = line.find(';');
    const std::string number = line.substr(0, semicolon);
    if (number.empty() || number.find_first_not_of("0123456789") != std::string::npos) return;
    job = {number, semicolon == std::string::npos ? "" : line.substr(semicolon + 1)};
    submission.on_submitted(stage.stage, job.id, std::min(stage.unfinished().size(), kLargestArray));
  };
  run_child(batch.command, {batch.script, take_id});
  return job;
}

}  // namespace

std::vector<std::string> step_command(const ClusterJob& job, const StageStatus& stage,
                                      const SlurmEnvironment& slurm) {
  const std::size_t nodes = std::clamp<std::size_t>(slurm.cpus_by_node.size(), 1, stage.unfinished().size());
  // A failed task's peers carry on: what they finish need not be done again.
  std::vector<std::string> command = {"srun",
                                      fmt::format("--nodes={}", nodes),
                                      fmt::format("--ntasks={}", nodes),
                                      "--ntasks-per-node=1",
                                      "--kill-on-bad-exit=0",
                                      "--wait=0",
                                      "--input=none",
                                      fmt::format("--job-name=lmprep-{}", to_string(stage.stage))};
  if (!slurm.cpus_by_node.empty())
    command.push_back(fmt::format("--cpus-per-task={}", std::ranges::min(slurm.cpus_by_node)));
  // Started by srun, this process holds CPUs itself, and has a binding that the step would inherit.
  if (slurm.step) command.insert(command.end(), {"--overlap", "--cpu-bind=none"});
  command.insert(command.end(), {"/bin/bash", "-c", task_line(job, stage, "SLURM_PROCID", nodes)});
  return command;
}

void submit_stages(const ClusterJob& job, const ShardStatus& status, const Submission& submission) {
  std::vector<SlurmJob> chain;
  for (const StageStatus& stage : status.stages) {
    if (stage.unfinished().empty()) continue;
    const BatchJob batch =
        batch_job(job, status, stage, submission, chain.empty() ? SlurmJob() : chain.back());
    if (submission.dry_run) {
      print(fmt::format("{} <<'END'\n{}END\n\n", shell_join(batch.command), batch.script));
      chain.push_back({fmt::format("ID_OF_{}", to_string(stage.stage))});
      continue;
    }
    const SlurmJob submitted = submit(batch, stage, submission);
    if (submitted.id.empty()) {
      cancel_jobs(chain);
      throw Error(ErrorKind::io,
                  fmt::format("sbatch refused the stage '{}', so no job is left queued; check --sbatch",
                              to_string(stage.stage)));
    }
    chain.push_back(submitted);
  }
}

std::vector<std::string> job_names(const ShardStatus& status) {
  std::vector<std::string> names;
  names.reserve(status.stages.size());
  for (const StageStatus& stage : status.stages) names.push_back(job_name(status, stage.stage));
  return names;
}

}  // namespace lmprep::cli
