#include "cli/supervisor.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace lmprep::cli {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGHUP};
constexpr int kMostWorkers = 1024;

std::atomic<int> caught_signal = 0;

// Slurm and `timeout` can send SIGTERM twice, so only a second Ctrl-C means "now".
void note_signal(int signal) {
  if (caught_signal.exchange(signal) == SIGINT && signal == SIGINT) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

/// A signal that is ignored, as under nohup, stays so.
void handle_stop_signals(void (*handler)(int)) {
  for (const int signal : kStopSignals) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

void declare_task_flags(OptionList& flags, TaskFlags& task_flags) {
  flags.group(kRunningHeading);
  flags.toggle("keep-affinity", task_flags.keep_affinity,
               "Under srun --exclusive, stay on the CPUs that Slurm bound the task to");
  flags.toggle("quiet", task_flags.quiet, "Print no progress and no summary");
}

std::optional<ThreadAllowance> allow_threads(const Resources& resources) {
  if (!resources.oversubscribe || resources.workers <= 0) return std::nullopt;
  return ThreadAllowance(std::min(resources.workers, kMostWorkers));
}

Supervisor::Supervisor(const TaskFlags& flags, Resources& resources) {
  // To Slurm, a bare number means megabytes.
  if (resources.memory_bytes != 0 && resources.memory_bytes < (1 << 20))
    throw Error(ErrorKind::usage, "--memory must be 1M or more; give its unit, as in 128M or 2G");
  fit_to_allocation(flags, resources);
  allowance_ = allow_threads(resources);
  monitor_.stop = stop_.get_token();
  monitor_.on_warning = [this](const Message& message) { display_.warn(message); };
  if (!flags.quiet) monitor_.on_progress = [this](const Progress& progress) { display_.update(progress); };
  watcher_ = std::jthread([this](const std::stop_token& done) { watch(done); });
  handle_stop_signals(note_signal);
}

Supervisor::~Supervisor() { handle_stop_signals(SIG_DFL); }

// A signal handler may not request a stop itself: that runs callbacks.
void Supervisor::watch(const std::stop_token& done) {
  std::mutex mutex;
  std::condition_variable_any timer;
  for (std::unique_lock lock(mutex); !done.stop_requested();) {
    timer.wait_for(lock, done, std::chrono::milliseconds(50), [] { return false; });
    if (caught_signal != 0) stop_.request_stop();
    display_.tick();
  }
}

void die_of_caught_signal() {
  if (caught_signal != 0) std::raise(caught_signal);
}

}  // namespace lmprep::cli
