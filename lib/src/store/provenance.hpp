// What lmprep may remove: only what it can show that it wrote.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "dataset/manifest.hpp"
#include "io/input.hpp"
#include "store/output_plan.hpp"
#include "store/output_set.hpp"

namespace lmprep {

/// Whether the file, if it is there, has the digest that was listed at that time.
bool is_as_listed(const std::string& path, const Digest& listed, std::int64_t listed_ns);

/// The manifest of the dataset at `prefix`, if that is sound and the files there are those that it lists.
/// Some may be missing, as after a kill.
std::optional<Manifest> proof_of_origin(const std::string& prefix);

/// Announces a fairseq dataset that the run writes in `shards` parts, or 0 if whole. fairseq reads `train1`
/// as more of `train`, so further shards that an earlier run kept are retired.
void expect_shards(Job& job, const std::string& stem, std::size_t shards, OutputSet& destination);

/// For a `train1` that the run leaves beside its `train`.
void warn_of_further_shard(Job& job, const std::string& prefix);

/// A dataset that a run will write, with the names under which earlier runs may have left it.
struct PlannedOutput {
  struct HeldOut {
    std::string stem;
    std::string own_folder;
  };

  OutputSpec spec;
  /// The folder that it has in a run that holds out rows.
  std::string own_folder = {};
  /// If this run holds out none: where another would have put them.
  std::optional<HeldOut> unwritten_held_out = {};
  Columns columns = {};
};

/// Throws if one of the outputs, which have one family, exists and may not be replaced. `staged` are the
/// stems that the run is known to write by now.
void refuse_earlier_outputs(std::span<const PlannedOutput> outputs, const OutputSet& destination,
                            const std::vector<std::string>& staged = {});

using FileIdentities = std::set<decltype(os::Status::identity)>;

FileIdentities identities_of(const Input& input);

/// Throws if one of `outputs` is the same file as one of `inputs`. --overwrite does not lift this: a kill at
/// the wrong moment would leave neither, and a second attempt would start from the first one's result.
void refuse_replacing(const FileIdentities& inputs, const std::vector<std::string>& outputs);

/// The data files of earlier runs that the output may replace or retire.
std::vector<std::string> earlier_data_files(const PlannedOutput& output, const OutputSet& destination);

/// Retires what lmprep wrote for the output and `staged` does not replace, since a trainer's glob would find
/// it: further shards, the whole beside shards, and rows that are no longer held out. It warns of files that
/// only look so.
void supersede_earlier_outputs(Job& job, const PlannedOutput& output, const std::vector<std::string>& staged,
                               OutputSet& destination);

}  // namespace lmprep
