// What lmprep may remove: only what it can show that it wrote.
#pragma once

#include <optional>
#include <string>

#include "dataset/manifest.hpp"
#include "store/destination.hpp"

namespace lmprep {

/// The manifest of the dataset at `prefix`, if that is sound and the files there are those that it lists.
/// Some may be missing, as after a kill.
std::optional<Manifest> proof_of_origin(const std::string& prefix);

/// Announces a fairseq dataset that the run writes in `shards` parts, or 0 if whole. fairseq reads `train1`
/// as more of `train`, so further shards that an earlier run kept are retired.
void expect_shards(Job& job, const std::string& stem, std::size_t shards, Destination& destination);

/// For a `train1` that the run leaves beside its `train`.
void warn_of_further_shard(Job& job, const std::string& prefix);

}  // namespace lmprep
