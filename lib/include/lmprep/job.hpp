// What all jobs have in common: how they use the machine, and how a caller watches and stops them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/error.hpp"

namespace lmprep {

/// How a job uses the machine. None of this changes a byte of its datasets.
struct Resources {
  /// Threads. 0 means available_cpus(), which is also the cap.
  int workers = 0;
  /// Lifts the cap, as far as a ThreadAllowance permits.
  bool oversubscribe = false;
  /// One of available_kernels(). Empty means the best.
  std::string kernel;
  /// Bytes of text in one unit of work. 0 means the tuned size.
  std::size_t chunk_bytes = 0;
  /// Buffers and workers are cut to fit this. 0 means what the process's limits allow.
  std::uint64_t memory_bytes = 0;
};

/// The views are valid during the callback only.
struct Progress {
  std::string_view phase;
  std::string_view path;
  std::uint64_t done_bytes = 0;
  std::uint64_t total_bytes = 0;  ///< 0 if unknown.
};

/// Callbacks are optional. They come from any of the job's threads, but one at a time.
struct Monitor {
  std::function<void(const Progress&)> on_progress;
  std::function<void(const Message&)> on_warning;
  /// Makes the job clean up and throw ErrorKind::stopped, unless it is already publishing.
  std::stop_token stop;
};

struct PhaseTime {
  std::string name;
  double wall_seconds = 0;
  double cpu_seconds = 0;  ///< Of the whole process, the kernel's share included.
};

/// How a job ran.
struct Timings {
  int workers = 0;
  std::string kernel;
  std::vector<PhaseTime> phases;
  double wall_seconds = 0;
  /// Time in code that only one thread can run: outside parallel loops, and in a pipeline's ordered stages.
  double serial_seconds = 0;
};

/// The CPUs that this process may use: its affinity mask, cut to its cgroup's quota.
int available_cpus();

/// The SIMD kernels that this CPU can run, best first. "portable" is always last.
std::vector<std::string> available_kernels();

std::string_view version();

/// While it lives, oneTBB may run this many threads in the whole process, even on fewer CPUs.
/// That is an application's decision, so no job makes one.
class ThreadAllowance {
 public:
  explicit ThreadAllowance(int threads);

 private:
  std::shared_ptr<void> control_;
};

}  // namespace lmprep
