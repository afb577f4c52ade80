#include "run/job.hpp"

#include <algorithm>
#include <utility>

namespace lmprep {
namespace {

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

std::string_view version() { return LMPREP_VERSION; }

Job::Job(const Resources& resources, const Monitor& monitor)
    : monitor_(monitor),
      kernel_(choose_kernel(resources.kernel)),
      budget_(plan_budget(resources)),
      spill_room_(budget_.spill_bytes),
      workers_(budget_.workers, monitor.stop) {}

void Job::begin_phase(std::string name) {
  auto phase = std::ranges::find(phases_, phase_, &PhaseTime::name);
  if (phase == phases_.end()) phase = phases_.insert(phase, {phase_});
  const auto now = Clock::now();
  const std::clock_t now_cpu = std::clock();
  phase->wall_seconds += seconds(now - std::exchange(phase_start_, now));
  phase->cpu_seconds +=
      static_cast<double>(now_cpu - std::exchange(phase_start_cpu_, now_cpu)) / CLOCKS_PER_SEC;
  phase_ = std::move(name);
  if (!phase_.empty()) begin_progress("", 0);
}

void Job::begin_progress(std::string path, std::uint64_t total_bytes) {
  path_ = std::move(path);
  done_bytes_ = 0;
  total_bytes_ = total_bytes;
  advance(0);
}

void Job::advance(std::uint64_t bytes) {
  if (!monitor_.on_progress) return;
  const std::scoped_lock lock(mutex_);
  done_bytes_ += bytes;
  monitor_.on_progress({phase_, path_, done_bytes_, total_bytes_});
}

void Job::warn(Message message) {
  const std::scoped_lock lock(mutex_);
  if (monitor_.on_warning) monitor_.on_warning(message);
  warnings_.push_back(std::move(message));
}

void Job::warn_once(Message message) {
  std::unique_lock lock(mutex_);
  if (!said_once_.insert(message.text).second) return;
  lock.unlock();
  warn(std::move(message));
}

Timings Job::finish() {
  begin_phase("");
  const Clock::duration wall = phase_start_ - start_;
  // Nested pipelines' ordered stages overlap, so their sum can pass the wall time.
  const Clock::duration serial = std::min(wall, wall - workers_.parallel_time());
  return {budget_.workers, std::string(name_of(kernel_)), phases_, seconds(wall), seconds(serial)};
}

}  // namespace lmprep
