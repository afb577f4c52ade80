#pragma once

#include <ctime>
#include <mutex>
#include <new>
#include <set>
#include <string>

#include "base/kernel.hpp"
#include "base/require.hpp"
#include "lmprep/job.hpp"
#include "run/budget.hpp"
#include "run/spill_room.hpp"
#include "run/workers.hpp"

namespace lmprep {

/// What every pass of a job needs: threads, sizes, and the way to the caller.
class Job {
 public:
  Job(const Resources& resources, const Monitor& monitor);

  Workers& workers() { return workers_; }
  const Budget& budget() const { return budget_; }
  SpillRoom& spill_room() { return spill_room_; }
  Kernel kernel() const { return kernel_; }
  const std::stop_token& stop() const { return monitor_.stop; }

  /// Ends the current phase. Phases of one name add up.
  void begin_phase(std::string name);
  /// Starts the progress of a phase on one file or dataset. `total_bytes` is 0 if unknown.
  void begin_progress(std::string path, std::uint64_t total_bytes);
  /// Thread-safe, as is warn().
  void advance(std::uint64_t bytes);
  void warn(Message message);
  /// Unless the job has given a warning with this text already, perhaps about another file.
  void warn_once(Message message);
  /// warn(), for the lower layers, which know no Job.
  Warn warner() {
    return [this](const Message& message) { warn(message); };
  }

  const std::vector<Message>& warnings() const { return warnings_; }
  Timings finish();

 private:
  Clock::time_point start_ = Clock::now();
  Clock::time_point phase_start_ = start_;
  std::clock_t phase_start_cpu_ = std::clock();
  const Monitor& monitor_;
  Kernel kernel_;
  Budget budget_;
  SpillRoom spill_room_;
  Workers workers_;

  std::mutex mutex_;
  std::string phase_ = "plan";
  std::string path_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
  std::vector<PhaseTime> phases_;
  std::vector<Message> warnings_;
  std::set<std::string> said_once_;
};

/// Runs `body` with a new Job. A lack of memory becomes an Error like any other failure.
template <class Body>
auto run_job(const Resources& resources, const Monitor& monitor, Body body) {
  try {
    Job job(resources, monitor);
    return body(job);
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::memory,
                "out of memory; give the job more (ulimit -v, srun --mem), or lower --workers");
  }
}

/// run_job() for a body whose report has warnings and timings. Its cleaning up is part of the time.
template <class Body>
auto run_timed_job(const Resources& resources, const Monitor& monitor, Body body) {
  return run_job(resources, monitor, [&](Job& job) {
    auto report = body(job);
    report.warnings = job.warnings();
    report.timings = job.finish();
    return report;
  });
}

}  // namespace lmprep
