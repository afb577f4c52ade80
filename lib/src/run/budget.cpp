#include "run/budget.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "run/machine.hpp"
#include "run/workers.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kChunkBytes = 256 * kKiB;
constexpr std::size_t kLargestChunk = 64 * kMiB;
constexpr std::uint64_t kLeastMemoryPerWorker = 16 * kMiB;
/// A thread's stack and malloc arena take addresses too, and oneTBB aborts if it cannot start one.
constexpr std::uint64_t kAddressesPerWorker = 192 * kMiB;

std::uint64_t count_workers(const Resources& resources, std::uint64_t memory, std::uint64_t addresses) {
  const bool uncapped = resources.oversubscribe && resources.workers > 0;
  const int cpus = uncapped ? resources.workers : available_cpus();
  const int asked = resources.workers > 0 ? resources.workers : cpus;
  const int wanted = std::min({asked, cpus, Workers::allowed()});
  const std::uint64_t affordable = std::min(memory / kLeastMemoryPerWorker, addresses / kAddressesPerWorker);
  return std::clamp<std::uint64_t>(affordable, 1, static_cast<std::uint64_t>(wanted));
}

}  // namespace

Budget plan_budget(const Resources& resources) {
  const std::uint64_t addresses = address_space_left().value_or(UINT64_MAX);
  const std::uint64_t granted = resources.memory_bytes != 0 ? resources.memory_bytes : UINT64_MAX;
  const std::uint64_t confined = cgroup_limits().memory_bytes.value_or(UINT64_MAX);
  const std::uint64_t memory = std::min({granted, confined, addresses, physical_memory()});
  const std::uint64_t workers = count_workers(resources, memory, addresses);

  // Each use gets what it can profit from, but at most an eighth, or a quarter for the waiting ids. The rest
  // is for the vocabulary.
  const auto share = [&](std::uint64_t useful) { return std::min(useful, memory / 8); };
  // Each worker must fill its own cache, so a large one pays only for a large share of the text.
  const std::uint64_t useful_cache = std::clamp<std::uint64_t>(std::bit_floor(128 / workers), 4, 16) * kMiB;
  const std::size_t chunk_bytes = resources.chunk_bytes != 0 ? resources.chunk_bytes : kChunkBytes;
  return {
      .workers = static_cast<int>(workers),
      .chunk_bytes = std::min(chunk_bytes, kLargestChunk),
      .cache_bytes = share(workers * useful_cache) / workers,
      .spill_bytes = std::min(std::max(workers * 32 * kMiB, 480 * kMiB), memory / 4),
      .decoder_bytes = share(std::max(workers * 32 * kMiB, 256 * kMiB)),
      .record_bytes = share(std::max(workers * 16 * kMiB, 512 * kMiB)),
      .total_bytes = memory,
  };
}

}  // namespace lmprep
