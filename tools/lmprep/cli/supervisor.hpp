#pragma once

#include <condition_variable>
#include <optional>
#include <thread>

#include "console/console.hpp"
#include "lmprep/job.hpp"
#include "lmprep/options.hpp"
#include "slurm/task.hpp"

namespace lmprep::cli {

inline constexpr const char* kRunningHeading = "Running";

void declare_task_flags(OptionList& flags, TaskFlags& task_flags);

/// Lets --oversubscribe have its threads.
std::optional<ThreadAllowance> allow_threads(const Resources& resources);

/// While it lives, shows a job's progress and warnings, lets it have its threads, and turns SIGINT,
/// SIGTERM and SIGHUP into a request to stop. A second Ctrl-C ends the process at once.
class Supervisor {
 public:
  /// Under Slurm, it first fits the process and `resources` to the job's allocation.
  Supervisor(const TaskFlags& flags, Resources& resources);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  const Monitor& monitor() const { return monitor_; }

 private:
  void watch(const std::stop_token& done);

  std::optional<ThreadAllowance> allowance_;
  ProgressDisplay display_;
  std::stop_source stop_;
  Monitor monitor_;
  std::jthread watcher_;
};

/// Ends the process by the signal that stopped a job, if one did, so that a shell's loop stops too.
void die_of_caught_signal();

}  // namespace lmprep::cli
