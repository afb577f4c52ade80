#include "jobs/inspect/lengths.hpp"

#include <bit>

#include "base/stop.hpp"
#include "rows/dataset_checks.hpp"

namespace lmprep {
namespace {

LengthCounts count_flat_lengths(Job& job, const DatasetReader& reader) {
  LengthCounts counts;
  for (SentenceCursor cursor(reader); !cursor.done();) {
    throw_if_stopped(job.stop());
    ++counts[cursor.next()];
  }
  return counts;
}

}  // namespace

LengthCounts count_lengths(Job& job, const DatasetReader& reader) {
  if (!reader.index()) return count_flat_lengths(job, reader);
  const IndexWalk walk(job, reader);
  if (const auto wrong = walk.find_wrong_offset()) job.warn(*wrong);
  LengthCounts counts;
  std::mutex mutex;
  walk.for_each([&](std::uint64_t /*first*/, std::uint64_t /*start*/, std::span<const std::uint32_t> sizes) {
    std::array<std::uint32_t, 1024> common{};
    LengthCounts own;
    for (const std::uint32_t size : sizes) {
      if (size < common.size()) {
        ++common[size];
      } else {
        ++own[size];
      }
    }
    for (std::size_t size = 0; size < common.size(); ++size) {
      if (common[size] != 0) own[size] = common[size];
    }
    const std::scoped_lock lock(mutex);
    for (const auto& [size, count] : own) counts[size] += count;
  });
  return counts;
}

void describe_lengths(const LengthCounts& counts, DatasetProfile& profile) {
  constexpr std::array<std::uint64_t, 8> kPerMille = {0, 250, 500, 750, 900, 990, 999, 1000};
  for (const auto& [length, count] : counts) profile.sentences += count;
  std::uint64_t seen = 0;
  for (const auto& [length, count] : counts) {
    seen += count;
    while (profile.length_percentiles.size() < kPerMille.size() &&
           1000 * seen >= kPerMille[profile.length_percentiles.size()] * profile.sentences) {
      profile.length_percentiles.push_back(
          {static_cast<double>(kPerMille[profile.length_percentiles.size()]) / 10, length});
    }
    // Each bin ends just below a power of two.
    while (profile.length_histogram.empty() || profile.length_histogram.back().longest < length) {
      const std::uint64_t shortest = profile.length_histogram.empty()
                                         ? std::bit_floor(length)
                                         : profile.length_histogram.back().longest + 1;
      profile.length_histogram.push_back({shortest, shortest == 0 ? 0 : 2 * shortest - 1});
    }
    profile.length_histogram.back().sentences += count;
  }
}

}  // namespace lmprep
