#include "jobs/tokenize/earlier_outputs.hpp"

#include <fmt/core.h>

#include <set>

#include "dataset/names.hpp"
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
    return manifest.shard->stem == stem && family.shard_stem(stem, manifest.shard->number) == name;
  if (name == stem) return true;
  // The first release's shards do not name their whole.
  const bool is_shard = manifest.command == kKeptShardCommand || family.tokenizing->cut_by_tokens;
  const std::optional<ShardName> shard = parse_suffixed_shard(name);
  return is_shard && shard && shard->stem == stem;
}

std::vector<Namesake> find_namesakes(const TokenizePlan& plan, const std::string& stem,
                                     const Destination& destination) {
  const Family& family = *plan.format.family;
  const bool may_be_whole = !family.tokenizing->cut_by_tokens;
  const bool may_be_sharded = !may_be_whole || family.index != nullptr;
  std::vector<Namesake> found;
  for (const std::string& name : stems_in(destination.directory(), family.data_suffix)) {
    const bool is_namesake = name == stem ? may_be_whole : may_be_sharded && is_numbered(name, stem);
    if (!is_namesake) continue;
    std::optional<Manifest> proof = proof_of_origin(destination.path_of(name));
    if (proof && !was_written_as(*proof, name, stem, plan)) proof.reset();
    found.push_back({name, std::move(proof)});
  }
  return found;
}

/// The dataset's namesakes, and what an earlier run held out of it, which would now be trained on too.
std::vector<Namesake> find_earlier(const TokenizePlan& plan, const TokenizePlan::Dataset& dataset,
                                   const Destination& destination) {
  std::vector<Namesake> found = find_namesakes(plan, dataset.stem(), destination);
  if (dataset.unused_held_out_stem.empty()) return found;
  for (Namesake& other : find_namesakes(plan, dataset.unused_held_out_stem, destination)) {
    // A run of its own, with the prefix P_valid, gives the same names.
    if (other.proof && other.proof->held_out) found.push_back(std::move(other));
  }
  return found;
}

}  // namespace

void refuse_earlier_outputs(const TokenizePlan& plan, const Destination& destination,
                            const std::vector<std::string>& staged) {
  if (destination.policy().overwrite) return;
  const Family& family = *plan.format.family;
  const auto refuse = [&](const std::string& stem) {
    if (family.index != nullptr) destination.refuse_existing(stem + ".idx");
    destination.refuse_existing(stem + std::string(family.data_suffix));
  };
  for (const TokenizePlan::Dataset& dataset : plan.datasets) {
    const bool is_sharded = dataset.arrangement.keeps_parts || family.tokenizing->cut_by_tokens;
    refuse(is_sharded ? family.shard_stem(dataset.stem(), 0) : dataset.stem());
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
