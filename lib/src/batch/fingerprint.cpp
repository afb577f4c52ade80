#include "batch/fingerprint.hpp"

#include <algorithm>
#include <vector>

#include "base/stop.hpp"
#include "dataset/mapped/internals.hpp"
#include "dataset/mapped/shard_source.hpp"

namespace lmprep {
namespace {

constexpr int kStorageBits = 24;
constexpr int kContentBits = 29;

}  // namespace

void Fingerprint::add_ids(const Dataset& dataset, const std::stop_token& stop, std::uint64_t runs) {
  const std::uint64_t stride = std::max(kRunTokens, divide_up(dataset.tokens(), runs));
  std::vector<std::int64_t> ids;
  for (std::uint64_t start = 0; start < dataset.tokens(); start += stride) {
    throw_if_stopped(stop);
    ids.resize(std::min(kRunTokens, dataset.tokens() - start));
    dataset.read_tokens(start, ids);
    add_bytes(bytes_of(ids));
  }
}

void Fingerprint::add_files(const Dataset& dataset) {
  for (const DatasetInfo& shard : DatasetInternals::shards(dataset)) add_number(stamp_of(shard));
  add_number(dataset.delimiter() ? *dataset.delimiter() : UINT64_MAX);
}

std::uint64_t files_digest_of(std::span<const Dataset> datasets) {
  Fingerprint storage;
  Fingerprint content;
  for (const Dataset& dataset : datasets) {
    for (const DatasetInfo& info : DatasetInternals::shards(dataset)) {
      if (info.record() == nullptr) return 0;
      storage.add_bytes(info.format().name);
      for (const auto& [suffix, digest] : info.record()->files) {
        // An index may be repaired, and the fingerprint covers all that it says.
        if (suffix == ".idx") continue;
        storage.add_number(digest.bytes);
        content.add_number(digest.hash);
      }
    }
  }
  const std::uint64_t upper = storage.value() >> (64 - kStorageBits);
  const std::uint64_t lower = content.value() >> (64 - kContentBits);
  return upper << kContentBits | lower;
}

bool files_digests_contradict(std::uint64_t a, std::uint64_t b) {
  return a != 0 && b != 0 && a >> kContentBits == b >> kContentBits && a != b;
}

}  // namespace lmprep
