// What holds for a stage in any job.
#pragma once

#include <optional>
#include <string_view>

#include "lmprep/shards.hpp"

namespace lmprep {

std::optional<Stage> stage_named(std::string_view name);

bool has_task_for_each_shard(Stage stage);

}  // namespace lmprep
