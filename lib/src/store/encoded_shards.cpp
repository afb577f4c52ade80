#include "store/encoded_shards.hpp"

#include "dataset/reader.hpp"
#include "io/path.hpp"
#include "store/concatenate.hpp"

namespace lmprep {
namespace {

/// What a kept shard's manifest has for a command.
constexpr std::string_view kKeptShard = "cluster --keep-shards";

std::vector<const EncodedShard*> worth_keeping(std::span<const EncodedShard> shards) {
  std::vector<const EncodedShard*> kept;
  for (const EncodedShard& shard : shards) {
    if (shard.tally.lines != 0) kept.push_back(&shard);
  }
  if (kept.empty()) kept.push_back(&shards.front());
  return kept;
}

bool is_kept_shard(const std::string& prefix) {
  try {
    const auto manifest = read_manifest(prefix);
    return manifest && manifest->command == kKeptShard;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    return false;
  }
}

}  // namespace

void join_shards(Job& job, std::span<const EncodedShard> shards, const StagedDataset& output) {
  std::vector<DatasetPart> parts;
  for (const EncodedShard& shard : shards) parts.push_back(DatasetPart::at(shard.prefix));
  concatenate(job, parts, DatasetReader(parts.front().prefix).shape().format, output);
}

std::string numbered_stem(std::string stem, std::size_t number) {
  return number == 0 ? stem : stem.insert(std::min(stem.find('.'), stem.size()), std::to_string(number));
}

std::vector<std::string> keep_shards(Job& job, std::span<const EncodedShard> shards,
                                     const std::function<std::string(std::size_t)>& stem_of,
                                     Manifest manifest, Destination& destination) {
  manifest.command = kKeptShard;
  const std::vector<const EncodedShard*> kept = worth_keeping(shards);
  std::vector<std::string> stems(kept.size());
  // The first goes last, so that a reader finds no `train` until all of its shards are there.
  for (std::size_t number = kept.size(); number-- > 0;) {
    const EncodedShard& shard = *kept[number];
    const std::string& name = stems[number] = stem_of(number);
    for (const auto& [suffix, digest] : shard.files) {
      destination.staging().adopt(name + suffix,
                                  suffix == ".idx" ? Staging::Role::marker : Staging::Role::content,
                                  shard.prefix + suffix, digest, job.workers().loop());
    }
    manifest.sentences = shard.tally.lines;
    manifest.tokens = shard.tally.tokens;
    manifest.replaced = shard.tally.replaced;
    manifest.files = shard.files;
    destination.add_manifest(name, manifest);
  }
  return stems;
}

void expect_shards(Job& job, const std::string& stem, std::span<const EncodedShard> kept,
                   Destination& destination) {
  const std::size_t count = kept.empty() ? 1 : worth_keeping(kept).size();
  for (std::size_t number = 0; number < count; ++number)
    destination.expect_dataset(numbered_stem(stem, number));
  for (std::size_t number = count;; ++number) {
    const std::string name = numbered_stem(stem, number);
    const std::string prefix = join_path(destination.staging().destination(), name);
    if (is_kept_shard(prefix)) {
      destination.retire_dataset(name);
    } else if (!os::exists(prefix + ".idx")) {
      return;
    } else if (kept.empty()) {
      return warn_of_further_shard(job, prefix);
    } else {
      throw Error(ErrorKind::exists, "fairseq would read this dataset as one more shard; move it away",
                  prefix);
    }
  }
}

void warn_of_further_shard(Job& job, const std::string& prefix) {
  job.warn({"training reads this dataset as more of the new one; move it away unless that is meant", prefix});
}

}  // namespace lmprep
