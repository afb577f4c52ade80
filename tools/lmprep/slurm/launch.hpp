// Hands a sharded job's stages to Slurm, which places, orders and retries them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lmprep/shards.hpp"
#include "slurm/environment.hpp"
#include "slurm/sbatch_flags.hpp"

namespace lmprep::cli {

/// A sharded job, as the command that its tasks run.
struct ClusterJob {
  Sharding sharding;
  std::vector<std::string> command;  ///< `preprocess` and its flags.
};

/// The srun command for a stage's unfinished shards: a task on each node of the allocation.
std::vector<std::string> step_command(const ClusterJob& job, const StageStatus& stage,
                                      const SlurmEnvironment& slurm);

struct Submission {
  SbatchFlags sbatch;
  bool wait = false;
  bool dry_run = false;  ///< Prints the scripts instead.
  /// Gets each job's id as soon as Slurm has given it.
  std::function<void(Stage stage, const std::string& id, std::size_t tasks)> on_submitted = {};
};

/// Submits a job or an array for each unfinished stage, chained by afterok.
void submit_stages(const ClusterJob& job, const ShardStatus& status, const Submission& submission);

/// What submit_stages() calls this job's stages, at each submission, so that squeue finds the earlier ones.
std::vector<std::string> job_names(const ShardStatus& status);

}  // namespace lmprep::cli
