#include "jobs/tokenize/earlier_outputs.hpp"

#include <fmt/core.h>

#include <set>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "store/provenance.hpp"

namespace lmprep {
namespace {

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
                    const TokenizePlan& plan) {
  const auto* format = manifest.option<std::string>("format");
  if (format == nullptr || *format != *plan.manifest.option<std::string>("format")) return false;
  const Family& family = *plan.format.family;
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
std::vector<Namesake> find_namesakes(const TokenizePlan& plan, StemParts parts,
                                     const Destination& destination) {
  const Family& family = *plan.format.family;
  const std::string stem = family.tokenizing->stem(parts);
  parts.holds_out = true;
  std::set<std::string> folders = {""};
  if (family.tokenizing->folder != nullptr) folders.insert(family.tokenizing->folder(parts));
  std::vector<Namesake> found;
  for (const std::string& folder : folders) {
    if (!os::is_directory(destination.path_of(folder))) continue;
    for (const std::string& name : stems_in(destination.path_of(folder), family.data_suffix)) {
      if (!is_named_as(name, stem, family)) continue;
      std::optional<Manifest> proof = proof_of_origin(destination.path_of(join_path(folder, name)));
      if (proof && !was_written_as(*proof, name, stem, plan)) proof.reset();
      found.push_back({join_path(folder, name), std::move(proof)});
    }
  }
  return found;
}

/// The dataset's namesakes, and what an earlier run held out of it, which would now be trained on too.
std::vector<Namesake> find_earlier(const TokenizePlan& plan, const TokenizePlan::Dataset& dataset,
                                   const Destination& destination) {
  std::vector<Namesake> found = find_namesakes(plan, dataset.parts, destination);
  if (dataset.parts.holds_out) return found;
  StemParts held_out = dataset.parts;
  held_out.held_out = true;
  for (Namesake& other : find_namesakes(plan, held_out, destination)) {
    // A run of its own, with the prefix P_valid, gives the same names.
    if (other.proof && other.proof->held_out) found.push_back(std::move(other));
  }
  return found;
}

/// With DIR/, nanoGPT's train.bin has the name of fairseq's, whose index would stay.
void refuse_indexed_namesakes(const TokenizePlan& plan, const Destination& destination) {
  if (plan.format.family->index != nullptr || plan.format.family->is_cut()) return;
  for (const TokenizePlan::Dataset& dataset : plan.datasets) {
    const std::string index = destination.path_of(dataset.stem() + ".idx");
    if (!os::exists(index)) continue;
    throw Error(ErrorKind::exists,
                "a dataset of another format has this name; choose another --output-prefix", index);
  }
}

}  // namespace

void refuse_earlier_outputs(const TokenizePlan& plan, const Destination& destination,
                            const std::vector<std::string>& staged) {
  refuse_indexed_namesakes(plan, destination);
  if (destination.policy().overwrite) return;
  const Family& family = *plan.format.family;
  const auto refuse = [&](const std::string& stem) {
    if (family.index != nullptr) destination.refuse_existing(stem + ".idx");
    destination.refuse_existing(stem + std::string(family.data_suffix));
    if (plan.examples && !family.is_table())
      destination.refuse_existing(stem + family.suffix_of(Column::mask));
    if (family.flat == nullptr) return;
    for (const SideFile& side : family.flat->side_files)
      destination.refuse_existing(stem + std::string(side.suffix));
  };
  for (const TokenizePlan::Dataset& dataset : plan.datasets) {
    const bool is_sharded = dataset.arrangement.keeps_parts || family.is_cut();
    const std::string stem = join_path(dataset.arrangement.folder, dataset.stem());
    refuse(is_sharded ? family.shard_stem(stem, 0) : stem);
    for (const Namesake& earlier : find_earlier(plan, dataset, destination)) {
      if (earlier.proof) refuse(earlier.stem);
    }
  }
  for (const std::string& stem : staged) refuse(stem);
}

void supersede_earlier_outputs(Job& job, const TokenizePlan& plan, const TokenizePlan::Dataset& dataset,
                               const std::vector<std::string>& staged, Destination& destination) {
  const std::set<std::string> fresh(staged.begin(), staged.end());
  for (const Namesake& earlier : find_earlier(plan, dataset, destination)) {
    if (fresh.contains(earlier.stem)) continue;
    if (earlier.proof) {
      destination.retire_dataset(earlier.stem, *earlier.proof);
      continue;
    }
    job.warn(
        {fmt::format("a trainer's glob would take this for part of {}; lmprep cannot show that it wrote it, "
                     "so it stays: move it away unless that is meant",
                     dataset.stem()),
         destination.path_of(earlier.stem + std::string(plan.format.family->data_suffix))});
  }
}

}  // namespace lmprep
