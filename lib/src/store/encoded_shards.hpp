// From the datasets that shards wrote to those that are published.
#pragma once

#include <map>
#include <span>
#include <string>

#include "store/destination.hpp"
#include "store/tally.hpp"

namespace lmprep {

/// One shard of a text, as a dataset whose digests have been checked.
struct EncodedShard {
  std::string prefix;
  Tally tally;
  std::map<std::string, Digest> files;  ///< By suffix.
};

/// Writes the shards as one dataset, and closes its files.
void join_shards(Job& job, std::span<const EncodedShard> shards, const StagedDataset& output);

/// `train.de-en.de`, `train1.de-en.de`, ...
std::string numbered_stem(std::string stem, std::size_t number);

/// Stages the shards under the stems that `stem_of` gives their numbers, by links where the file system has
/// them, and returns those. Empty shards are left out, since neither fairseq nor Megatron can map them.
/// `manifest` holds what they have in common.
std::vector<std::string> keep_shards(Job& job, std::span<const EncodedShard> shards,
                                     const std::function<std::string(std::size_t)>& stem_of,
                                     Manifest manifest, Destination& destination);

/// Announces a training dataset, with its `kept` shards if it has any. fairseq reads `train1` as more of
/// `train`, so further shards that an earlier run kept are retired.
void expect_shards(Job& job, const std::string& stem, std::span<const EncodedShard> kept,
                   Destination& destination);

/// For a `train1` that the run leaves beside its `train`.
void warn_of_further_shard(Job& job, const std::string& prefix);

}  // namespace lmprep
