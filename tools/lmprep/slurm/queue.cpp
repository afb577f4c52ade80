#include "slurm/queue.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <sstream>
#include <thread>

#include "console/console.hpp"
#include "slurm/child_process.hpp"

namespace lmprep::cli {
namespace {

/// Any other state may still lead to a running task, and releases of Slurm keep adding such.
constexpr std::array<std::string_view, 10> kEndedStates = {
    "BOOT_FAIL",     "CANCELLED", "COMPLETED", "DEADLINE", "FAILED",
    "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "REVOKED",  "TIMEOUT"};

struct QueuedJob {
  SlurmJob job;
  std::string state;
  std::string reason;
};

struct SqueueAnswer {
  bool succeeded = false;
  std::vector<std::string> lines;
};

/// The user's defaults for squeue could hide jobs, and so are left out.
SqueueAnswer ask_squeue(std::vector<std::string> flags, bool takes_errors = false) {
  flags.insert(flags.begin(), {"squeue", "--all", "--noheader", "--states=all"});
  SqueueAnswer answer;
  const ChildOptions options{.on_line = [&](const std::string& line) { answer.lines.push_back(line); },
                             .unset = {"SQUEUE_ACCOUNT", "SQUEUE_FORMAT", "SQUEUE_FORMAT2", "SQUEUE_LICENSES",
                                       "SQUEUE_NAMES", "SQUEUE_PARTITION", "SQUEUE_QOS", "SQUEUE_USERS"},
                             .takes_errors = takes_errors};
  answer.succeeded = run_child(flags, options);
  return answer;
}

/// For a job whose field OverSubscribe is NO. Before Slurm 26.05, only an exclusive job had that. Since
/// then a job that shares its nodes has it too, and the new field Exclusive tells them apart.
std::optional<bool> has_nodes_to_itself(const std::string& id) {
  const SqueueAnswer answer = ask_squeue({"--Format=Exclusive", "--jobs=" + id}, /*takes_errors=*/true);
  for (const std::string& line : answer.lines) {
    if (line.find("Invalid job format") != std::string::npos) return true;  // an older release
    std::string word;
    std::istringstream(line) >> word;
    if (word == "NODE") return true;
    if (word == "NO" || word == "USER" || word == "MCS" || word == "TOPO") return false;
  }
  return std::nullopt;
}

std::vector<QueuedJob> unended_jobs(const std::vector<std::string>& names, const std::string& clusters) {
  std::vector<std::string> flags = {"--format=%F %T %r", "--name=" + joined(names, ",")};
  if (!clusters.empty()) flags.push_back("--clusters=" + clusters);
  const SqueueAnswer answer = ask_squeue(flags);
  if (!answer.succeeded)
    throw Error(ErrorKind::io, "squeue failed, so this job may be queued already; try again");

  std::vector<QueuedJob> jobs;
  std::string cluster;
  for (const std::string& line : answer.lines) {
    QueuedJob queued{.job = {.cluster = cluster}};
    std::istringstream(line) >> queued.job.id >> queued.state >> queued.reason;
    if (queued.job.id == "CLUSTER:") {  // a heading that --noheader leaves
      cluster = queued.state;
    } else if (!queued.job.id.empty() && std::ranges::count(kEndedStates, queued.state) == 0) {
      jobs.push_back(queued);
    }
  }
  return jobs;
}

/// A completing job may be ending or on its way back into the queue, which shows within seconds.
std::vector<QueuedJob> settled_jobs(const std::vector<std::string>& names, const std::string& clusters) {
  constexpr int kMostSeconds = 30;
  for (int second = 0;; ++second) {
    std::vector<QueuedJob> jobs = unended_jobs(names, clusters);
    if (second == kMostSeconds || std::ranges::count(jobs, "COMPLETING", &QueuedJob::state) == 0) return jobs;
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

/// One command for each cluster.
std::vector<std::vector<std::string>> scancel_commands(const std::vector<SlurmJob>& jobs) {
  std::map<std::string, std::vector<std::string>> ids_by_cluster;
  for (const SlurmJob& job : jobs) ids_by_cluster[job.cluster].push_back(job.id);
  std::vector<std::vector<std::string>> commands;
  for (const auto& [cluster, ids] : ids_by_cluster) {
    std::vector<std::string>& command = commands.emplace_back(1, "scancel");
    if (!cluster.empty()) command.push_back("--clusters=" + cluster);
    command.insert(command.end(), ids.begin(), ids.end());
  }
  return commands;
}

}  // namespace

void cancel_jobs(const std::vector<SlurmJob>& jobs) {
  for (std::vector<std::string>& command : scancel_commands(jobs)) {
    command.insert(command.begin() + 1, "--quiet");
    run_child(command);
  }
}

void refuse_live_jobs(const std::vector<std::string>& names, const std::string& clusters) {
  std::vector<SlurmJob> jobs;
  bool any_is_live = false;
  for (const QueuedJob& queued : settled_jobs(names, clusters)) {
    if (std::ranges::count(jobs, queued.job) == 0) jobs.push_back(queued.job);
    if (!queued.reason.starts_with("Dependency")) any_is_live = true;
  }
  if (!any_is_live) return cancel_jobs(jobs);

  std::vector<std::string> remedies;
  for (const std::vector<std::string>& command : scancel_commands(jobs))
    remedies.push_back(shell_join(command));
  throw Error(ErrorKind::exists,
              "this job is still queued or running; wait for it, or end it with: " + joined(remedies, "; "));
}

std::optional<bool> is_exclusive_job(const std::string& id) {
  try {
    const SqueueAnswer answer = ask_squeue({"--format=%h", "--jobs=" + id});
    if (!answer.succeeded || answer.lines.empty()) return std::nullopt;
    return answer.lines.back() == "NO" ? has_nodes_to_itself(id) : false;
  } catch (const Error&) {  // the node has no squeue
  }
  return std::nullopt;
}

}  // namespace lmprep::cli
