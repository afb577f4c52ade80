// Datasets that are stored as numbered shards. Finding them throws if one is known to be missing.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dataset/family.hpp"

namespace lmprep {

/// The prefixes that a name stands for. Without files of its own, it is the whole of its numbered shards,
/// such as `PREFIX_000000`, `PREFIX_000001`, ..., or a folder of them.
std::vector<std::string> own_shards(const std::string& prefix);

/// Whether it has files, or is the whole of numbered shards.
bool is_dataset(const std::string& prefix);

/// The shards that a family has of `whole`, if their names show that they are such.
std::vector<std::string> shards_of(const std::string& whole, const Family& family);

/// As own_shards(), with the shards that follow a first one: `train1`, `train2`, ... after `train` up to the
/// first gap, as fairseq joins them, and `STEM_000001`, ... after `STEM_000000`.
std::vector<std::string> with_later_shards(const std::string& prefix);

/// Throws if the run that wrote `train`, which is `prefix`, kept more shards than the `found` ones.
void check_no_shard_is_lost(const std::string& prefix, std::size_t found);

/// The stems of the datasets that have a manifest in `directory`, whether or not their files are there.
std::vector<std::string> stems_with_manifests(const std::string& directory);

}  // namespace lmprep
