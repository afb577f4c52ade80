// From the datasets that shards wrote to those that are published.
#pragma once

#include <map>
#include <span>
#include <string>

#include "pipeline/destination.hpp"
#include "pipeline/tally.hpp"

namespace lmprep {

/// One shard of a text, as a dataset whose digests have been checked.
struct EncodedShard {
  std::string prefix;
  Tally tally;
  std::map<std::string, Digest> files;  ///< By suffix.
};

/// Writes the shards as one dataset, and closes its files.
void join_shards(Job& job, std::span<const EncodedShard> shards, const StagedDataset& output);

/// Stages the shards under fairseq's names, by links where the file system has them. Empty ones are left
/// out, since fairseq cannot map them. `manifest` holds what they have in common.
void keep_shards(Job& job, std::span<const EncodedShard> shards, const std::string& stem, Manifest manifest,
                 Destination& destination);

/// Announces a training dataset, with its `kept` shards if it has any. fairseq reads `train1` as more of
/// `train`, so further shards that an earlier run kept are retired.
void expect_shards(const std::string& stem, std::span<const EncodedShard> kept, Destination& destination);

}  // namespace lmprep
