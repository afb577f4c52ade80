#include "slurm/task.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <span>
#include <thread>
#include <utility>

#include "console/console.hpp"
#include "slurm/environment.hpp"
#include "slurm/queue.hpp"

namespace lmprep::cli {
namespace {

namespace fs = std::filesystem;

int kernel_cpus() { return static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)); }

/// The job's CPUs on a node. Even for a whole node, Slurm may count fewer than the kernel: it can be set to
/// count cores, or to keep some for the system.
int job_cpus(const SlurmEnvironment& slurm) {
  if (slurm.cpus_by_node.empty()) return 0;
  return static_cast<int>(std::min<std::uint64_t>(std::ranges::min(slurm.cpus_by_node), kernel_cpus()));
}

// `srun --exclusive -n 1` holds a node but binds its task to one CPU. Later steps are left alone, since the
// same words are also the idiom for packing many one-CPU steps into an allocation.
bool is_meant_to_have_node(const SlurmEnvironment& slurm) {
  if (slurm.step != 0 || slurm.step_tasks != 1 || slurm.cpus_per_task) return false;
  if (job_cpus(slurm) == kernel_cpus()) return true;
  if (job_cpus(slurm) <= available_cpus()) return false;
  static const std::optional<bool> is_exclusive = is_exclusive_job(slurm.job);
  if (is_exclusive) return *is_exclusive;
  warn_once(
      {fmt::format("the job has {0} CPUs here, but this task is bound to {1}; start it with srun -c {0}",
                   job_cpus(slurm), available_cpus())});
  return false;
}

void widen_to_node(int node_cpus, bool quiet) {
  const int before = available_cpus();
  std::array<cpu_set_t, 8> mask{};  // room for 8,192 CPUs
  std::ranges::fill(std::as_writable_bytes(std::span(mask)), std::byte{0xFF});
  ::sched_setaffinity(0, sizeof mask, mask.data());  // the kernel cuts it to what the cgroup allows
  if (const int after = available_cpus(); after < node_cpus) {
    warn_once(
        {fmt::format("the job holds all {0} CPUs of this node, but a cgroup confines this task to {1}; start "
                     "it with srun -c {0}",
                     node_cpus, after)});
  } else if (!quiet) {
    complain({fmt::format("the job holds this whole node, so the CPU mask is widened from {} to {} CPUs; "
                          "--keep-affinity turns this off",
                          before, after)},
             "note");
  }
}

/// Returns false if the file is there already, or cannot be made.
bool create_marker(const fs::path& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return file >= 0 && ::close(file) == 0;
}

/// The names of the markers in `folder`, after removing those too old to be of a step that is starting.
std::vector<std::string> fresh_markers(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.last_write_time(ignored) < fs::file_time_type::clock::now() - std::chrono::minutes(10)) {
      fs::remove(entry.path(), ignored);
    } else {
      names.push_back(entry.path().filename());
    }
  }
  return names;
}

std::size_t hash_of_command_line() {
  std::ifstream file("/proc/self/cmdline");
  return std::hash<std::string>()({std::istreambuf_iterator<char>(file), {}});
}

}  // namespace

void fit_to_allocation(const TaskFlags& flags, Resources& resources) {
  const auto slurm = slurm_environment();
  if (!slurm) return;
  if (slurm->memory_bytes) {
    const std::uint64_t share = *slurm->memory_bytes / slurm->most_tasks_on_a_node;
    if (resources.memory_bytes == 0 || resources.memory_bytes > share) resources.memory_bytes = share;
  }
  if (!flags.keep_affinity && is_meant_to_have_node(*slurm)) {
    const int node_cpus = job_cpus(*slurm);
    if (available_cpus() < node_cpus) widen_to_node(node_cpus, flags.quiet);
    if (resources.workers == 0) resources.workers = node_cpus;
  } else if (const int cpus = available_cpus(); resources.workers > cpus && !resources.oversubscribe) {
    warn_once({fmt::format(
        "--workers {} asks for more than the {} CPU(s) that Slurm gave this task; start it with srun -c {}",
        resources.workers, cpus, resources.workers)});
  }
}

// Only the destination can tell whether tasks share it: one path may lead to each node's own disk.
void refuse_identical_tasks(const std::string& destination) {
  const auto slurm = slurm_environment();
  if (!slurm || slurm->step_tasks == 1) return;
  const fs::path folder = fs::path(destination) / ".lmprep/tasks";
  const std::string command =
      fmt::format("{}.{}.{}-{:x}", slurm->job, *slurm->step, slurm->restarts, hash_of_command_line());
  const std::string own = fmt::format("{}@{}", command, slurm->task);
  std::error_code ignored;  // the job reports a destination that it cannot use
  fs::create_directories(folder, ignored);
  create_marker(folder / own);
  // A step's tasks start together. One that is later still stops, and leaves the first to do the work alone.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const auto is_twin = [&](const std::string& name) {
    return name.starts_with(command + "@") && name != own;
  };
  if (std::ranges::none_of(fresh_markers(folder), is_twin)) return;
  if (!create_marker(folder / (command + ".told"))) throw SilentExit{2};
  throw Error(
      ErrorKind::usage,
      fmt::format(
          "this step's {} tasks would each do the same work; use srun -n 1 for one node, or 'lmprep cluster "
          "--shards N' for many",
          slurm->step_tasks),
      destination);
}

}  // namespace lmprep::cli
