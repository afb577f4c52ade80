// What Slurm's variables say about this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lmprep::cli {

struct SlurmEnvironment {
  std::string job;
  /// Nothing in a batch script or an salloc shell, which are not steps.
  std::optional<std::uint64_t> step;
  std::uint64_t restarts = 0;
  std::uint64_t step_tasks = 1;
  std::uint64_t most_tasks_on_a_node = 1;
  std::uint64_t task = 0;
  std::optional<std::uint64_t> cpus_per_task;
  /// The job's, on each of its nodes.
  std::vector<std::uint64_t> cpus_by_node;
  /// On this node.
  std::optional<std::uint64_t> memory_bytes;
};

/// Nothing outside a job.
std::optional<SlurmEnvironment> slurm_environment();

/// Who runs this process, for a task's status: the host, and Slurm's job if there is one.
std::string describe_runner();

}  // namespace lmprep::cli
