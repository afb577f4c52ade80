// Datasets that are stored as numbered shards. Finding them throws if one is known to be missing.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace lmprep {

/// The prefixes that a name stands for: itself, or `PREFIX_000000`, `PREFIX_000001`, ... if it has no files
/// of its own and those are there.
std::vector<std::string> own_shards(const std::string& prefix);

/// The same, with the shards that follow a first one: `train1`, `train2`, ... after `train` up to the first
/// gap, as fairseq joins them, and `STEM_000001`, ... after `STEM_000000`.
std::vector<std::string> with_later_shards(const std::string& prefix);

/// Throws if the run that wrote `train`, which is `prefix`, kept more shards than the `found` ones.
void check_no_shard_is_lost(const std::string& prefix, std::size_t found);

/// The stems of the datasets that have a manifest in `directory`, whether or not their files are there.
std::vector<std::string> stems_with_manifests(const std::string& directory);

}  // namespace lmprep
