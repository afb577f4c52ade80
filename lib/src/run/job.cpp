#include "run/job.hpp"

#include <algorithm>
#include <utility>

#include "run/machine.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kChunkBytes = 256 * kKiB;
constexpr std::size_t kLargestChunk = 64 * kMiB;
constexpr std::uint64_t kLeastMemoryPerWorker = 16 * kMiB;
/// A thread's stack and malloc arena take addresses too, and oneTBB aborts if it cannot start one.
constexpr std::uint64_t kAddressesPerWorker = 192 * kMiB;

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

std::string_view version() { return LMPREP_VERSION; }

Budget plan_budget(const Resources& resources) {
  const std::uint64_t addresses = address_space_left().value_or(UINT64_MAX);
  const std::uint64_t memory = std::min({resources.memory_bytes != 0 ? resources.memory_bytes : UINT64_MAX,
                                         cgroup_limits().memory_bytes.value_or(UINT64_MAX), addresses});
  const bool uncapped = resources.oversubscribe && resources.workers > 0;
  const int cpus = uncapped ? resources.workers : available_cpus();
  const int wanted = std::min({resources.workers > 0 ? resources.workers : cpus, cpus, Workers::allowed()});
  const std::uint64_t affordable = std::min(memory / kLeastMemoryPerWorker, addresses / kAddressesPerWorker);
  const auto workers = std::clamp<std::uint64_t>(affordable, 1, static_cast<std::uint64_t>(wanted));

  // Caches, spills and decoders get an eighth each; the rest is for the vocabulary.
  const std::uint64_t share = memory / 8;
  return {
      .workers = static_cast<int>(workers),
      .chunk_bytes =
          resources.chunk_bytes != 0 ? std::min(resources.chunk_bytes, kLargestChunk) : kChunkBytes,
      .cache_bytes = std::min<std::uint64_t>(workers <= 16 ? 8 * kMiB : 4 * kMiB, share / workers),
      .spill_bytes = std::min<std::uint64_t>(32 * kMiB, std::min<std::uint64_t>(256 * kMiB, share) / workers),
      .decoder_bytes =
          std::min<std::uint64_t>(std::max<std::uint64_t>(256 * kMiB, workers * 32 * kMiB), share),
  };
}

Job::Job(const Resources& resources, const Monitor& monitor)
    : monitor_(monitor),
      kernel_(choose_kernel(resources.kernel)),
      budget_(plan_budget(resources)),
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

Timings Job::finish() {
  begin_phase("");
  const Clock::duration wall = phase_start_ - start_;
  // Nested pipelines' ordered stages overlap, so their sum can pass the wall time.
  const Clock::duration serial = std::min(wall, wall - workers_.parallel_time());
  return {budget_.workers, std::string(name_of(kernel_)), phases_, seconds(wall), seconds(serial)};
}

}  // namespace lmprep
