#include "store/provenance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "dataset/files.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

/// A file that is no larger is read to be sure. A larger one is read only if it is newer than its manifest,
/// since a corpus of terabytes must not be read just to be replaced.
constexpr std::uint64_t kAlwaysDigested = 4 * kMiB;

/// A dataset in the destination that is named like the whole or a shard of one of the run's.
struct Namesake {
  std::string stem;
  /// Set if lmprep wrote it as that.
  std::optional<Manifest> proof;
};

bool is_numbered(const std::string& name, const std::string& stem) {
  constexpr std::size_t kLeastDigits = 6;
  if (!name.starts_with(stem + "_")) return false;
  const std::string_view number = std::string_view(name).substr(stem.size() + 1);
  return number.size() >= kLeastDigits && number.find_first_not_of("0123456789") == std::string::npos;
}

bool was_written_as(const Manifest& manifest, const std::string& name, const std::string& stem,
                    const Family& family) {
  const auto* format = manifest.option<std::string>("format");
  if (format == nullptr || *format != family.name) return false;
  if (manifest.shard)
    return manifest.shard->stem == stem && family.shards != nullptr &&
           family.shards->stem(*manifest.shard) == name;
  if (name == stem) return true;
  // The first release's shards do not name their whole.
  const bool is_shard = manifest.command == kKeptShardCommand || family.is_cut();
  const std::optional<ShardName> shard = parse_suffixed_shard(name);
  return is_shard && shard && shard->stem == stem;
}

bool is_named_as(const std::string& name, const std::string& stem, const Family& family) {
  if (name == stem) return !family.is_cut();
  const std::optional<ShardName> shard = family.parse_shard(name);
  return shard ? shard->stem == stem : family.shards != nullptr && is_numbered(name, stem);
}

/// Also in the folder that the dataset has if the run holds out documents.
std::vector<Namesake> find_namesakes(const Family& family, const std::string& stem,
                                     const std::string& own_folder, const OutputSet& destination) {
  const std::set<std::string> folders = {"", own_folder};
  std::vector<Namesake> found;
  for (const std::string& folder : folders) {
    if (!os::is_directory(destination.path_of(folder))) continue;
    for (const std::string& name : stems_in(destination.path_of(folder), family.data_suffix)) {
      if (!is_named_as(name, stem, family)) continue;
      std::optional<Manifest> proof = proof_of_origin(destination.path_of(join_path(folder, name)));
      if (proof && !was_written_as(*proof, name, stem, family)) proof.reset();
      found.push_back({join_path(folder, name), std::move(proof)});
    }
  }
  return found;
}

/// The dataset's namesakes, and what an earlier run held out of it, which would now be trained on too.
std::vector<Namesake> find_earlier(const PlannedOutput& output, const OutputSet& destination) {
  const Family& family = *output.spec.format.family;
  std::vector<Namesake> found = find_namesakes(family, output.spec.stem, output.own_folder, destination);
  const std::optional<PlannedOutput::HeldOut>& held_out = output.unwritten_held_out;
  if (!held_out) return found;
  for (Namesake& other : find_namesakes(family, held_out->stem, held_out->own_folder, destination)) {
    // A run of its own, with the prefix P_valid, gives the same names.
    if (other.proof && other.proof->held_out) found.push_back(std::move(other));
  }
  return found;
}

/// With DIR/, nanoGPT's train.bin has the name of fairseq's, whose index would stay.
void refuse_indexed_namesake(const OutputSpec& spec, const OutputSet& destination) {
  if (spec.format.family->index != nullptr || spec.format.family->is_cut()) return;
  const std::string index = destination.path_of(spec.stem + ".idx");
  if (!os::exists(index)) return;
  throw Error(ErrorKind::exists, "a dataset of another format has this name; choose another prefix", index);
}

}  // namespace

bool is_as_listed(const std::string& path, const Digest& listed, std::int64_t listed_ns) {
  const std::optional<os::Status> found = os::status(path);
  if (!found) return true;
  if (found->size != listed.bytes) return false;
  if (found->size > kAlwaysDigested && found->modified_ns <= listed_ns) return true;
  return digest_file(path) == listed;
}

std::optional<Manifest> proof_of_origin(const std::string& prefix) {
  const auto stored = os::status(manifest_name(prefix));
  std::optional<Manifest> manifest = read_sound_manifest(prefix);
  if (!stored || !manifest) return std::nullopt;
  for (const auto& [suffix, digest] : manifest->files) {
    if (!is_as_listed(prefix + suffix, digest, stored->modified_ns)) return std::nullopt;
  }
  return manifest;
}

void expect_shards(Job& job, const std::string& stem, std::size_t shards, OutputSet& destination) {
  const std::size_t count = std::max<std::size_t>(shards, 1);
  for (std::size_t number = 0; number < count; ++number)
    destination.expect_dataset(split_shard_stem(stem, number));
  for (std::size_t number = count;; ++number) {
    const std::string name = split_shard_stem(stem, number);
    const std::string prefix = destination.path_of(name);
    const std::optional<Manifest> manifest = proof_of_origin(prefix);
    if (manifest && manifest->is_shard()) {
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

void refuse_earlier_outputs(std::span<const PlannedOutput> outputs, const OutputSet& destination,
                            const std::vector<std::string>& staged) {
  for (const PlannedOutput& output : outputs) refuse_indexed_namesake(output.spec, destination);
  if (destination.policy().overwrite) return;
  const Family& family = *outputs.front().spec.format.family;
  const auto refuse = [&](const std::string& stem) {
    if (family.index != nullptr) destination.refuse_existing(stem + ".idx");
    destination.refuse_existing(stem + std::string(family.data_suffix));
    if (family.is_table()) return;
    for (const Column column : outputs.front().columns)
      destination.refuse_existing(stem + family.suffix_of(column));
    if (family.flat == nullptr) return;
    for (const SideFile& side : family.flat->side_files)
      destination.refuse_existing(stem + std::string(side.suffix));
  };
  for (const PlannedOutput& output : outputs) {
    const bool is_sharded = output.spec.keeps_parts || family.is_cut();
    const std::string stem = join_path(output.spec.folder, output.spec.stem);
    refuse(is_sharded ? family.shard_stem(stem, 0) : stem);
    for (const Namesake& earlier : find_earlier(output, destination)) {
      if (earlier.proof) refuse(earlier.stem);
    }
  }
  for (const std::string& stem : staged) refuse(stem);
}

FileIdentities identities_of(const Input& input) {
  FileIdentities identities;
  for (const InputFile& file : input.files) identities.insert(file.status.identity);
  return identities;
}

void refuse_replacing(const FileIdentities& inputs, const std::vector<std::string>& outputs) {
  for (const std::string& path : outputs) {
    const std::optional<os::Status> found = os::status(path);
    if (!found || !inputs.contains(found->identity)) continue;
    throw Error(ErrorKind::exists, "the output would replace this input; choose another name for it", path);
  }
}

std::vector<std::string> earlier_data_files(const PlannedOutput& output, const OutputSet& destination) {
  const std::string suffix(output.spec.format.family->data_suffix);
  std::vector<std::string> paths;
  for (const Namesake& earlier : find_earlier(output, destination))
    paths.push_back(destination.path_of(earlier.stem + suffix));
  return paths;
}

void supersede_earlier_outputs(Job& job, const PlannedOutput& output, const std::vector<std::string>& staged,
                               OutputSet& destination) {
  const std::set<std::string> fresh(staged.begin(), staged.end());
  for (const Namesake& earlier : find_earlier(output, destination)) {
    if (fresh.contains(earlier.stem)) continue;
    if (earlier.proof) {
      destination.retire_dataset(earlier.stem, *earlier.proof);
      continue;
    }
    job.warn(
        {fmt::format("a trainer's glob would take this for part of {}; lmprep cannot show that it wrote it, "
                     "so it stays: move it away unless that is meant",
                     output.spec.stem),
         destination.path_of(earlier.stem + std::string(output.spec.format.family->data_suffix))});
  }
}

}  // namespace lmprep
