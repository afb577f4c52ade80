// Shards as people read and type them.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/shards.hpp"

namespace lmprep::cli {

/// As Slurm writes the indices of an array: `0-3,7`. `shards` is sorted.
std::string format_shards(const std::vector<std::size_t>& shards);
std::vector<std::size_t> parse_shards(std::string_view text);

/// Each stage's progress, and why its tasks are not done.
std::string format_status(const ShardStatus& status);

/// `{"jobs": [...]}`
nlohmann::ordered_json status_json(const std::vector<ShardStatus>& jobs);

}  // namespace lmprep::cli
