#pragma once

#include <string>
#include <vector>

#include "base/require.hpp"

namespace lmprep {

/// The datasets that one name stands for.
struct NamedInput {
  std::string name;
  /// By track, as InputTrack has them.
  std::vector<std::string> tails;
  /// For each shard, the prefix of each track.
  std::vector<std::vector<std::string>> shards = {};
};

/// A shell's glob may name a dataset by each of its files, and gives one input.
std::vector<NamedInput> resolve_input_names(const std::vector<std::string>& names, const Warn& warn);

}  // namespace lmprep
