// What holds for a stage in any job.
#pragma once

#include <optional>
#include <string_view>

#include "lmprep/shards.hpp"

namespace lmprep {

std::optional<Stage> stage_named(std::string_view name);

/// Whether the stage only prepares a later one, which runs its missing tasks itself. A script may leave such
/// a stage out, and a plan does not list it, so that the first release's scripts and plans still hold.
bool is_helper(Stage stage);

}  // namespace lmprep
