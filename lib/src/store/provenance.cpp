#include "store/provenance.hpp"

#include <algorithm>

#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// A file that is no larger is read to be sure. A larger one is read only if it is newer than its manifest,
/// since a corpus of terabytes must not be read just to be replaced.
constexpr std::uint64_t kAlwaysDigested = 4 * kMiB;

bool is_as_listed(const std::string& path, const Digest& listed, std::int64_t listed_ns) {
  const std::optional<os::Status> found = os::status(path);
  if (!found) return true;
  if (found->size != listed.bytes) return false;
  if (found->size > kAlwaysDigested && found->modified_ns <= listed_ns) return true;
  return digest_file(path) == listed;
}

}  // namespace

std::optional<Manifest> proof_of_origin(const std::string& prefix) {
  const auto stored = os::status(manifest_name(prefix));
  std::optional<Manifest> manifest = read_sound_manifest(prefix);
  if (!stored || !manifest) return std::nullopt;
  for (const auto& [suffix, digest] : manifest->files) {
    if (!is_as_listed(prefix + suffix, digest, stored->modified_ns)) return std::nullopt;
  }
  return manifest;
}

void expect_shards(Job& job, const std::string& stem, std::size_t shards, Destination& destination) {
  const std::size_t count = std::max<std::size_t>(shards, 1);
  for (std::size_t number = 0; number < count; ++number)
    destination.expect_dataset(split_shard_stem(stem, number));
  for (std::size_t number = count;; ++number) {
    const std::string name = split_shard_stem(stem, number);
    const std::string prefix = destination.path_of(name);
    const std::optional<Manifest> manifest = proof_of_origin(prefix);
    if (manifest && manifest->command == kKeptShardCommand) {
      destination.retire_dataset(name, *manifest);
      continue;
    }
    if (!os::exists(prefix + ".idx")) return;
    if (shards == 0) return warn_of_further_shard(job, prefix);
    throw Error(ErrorKind::exists, "fairseq would read this dataset as one more shard; move it away", prefix);
  }
}

void warn_of_further_shard(Job& job, const std::string& prefix) {
  job.warn({"training reads this dataset as more of the new one; move it away unless that is meant", prefix});
}

}  // namespace lmprep
