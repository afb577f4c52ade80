#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/require.hpp"
#include "io/find/glob.hpp"
#include "io/input.hpp"

namespace lmprep {

/// The files whose paths start with `folder`, which is empty or ends in a slash, and go on with a match,
/// in name order.
/// Throws for a match that cannot be reached, and for a folder that cannot be listed. `doubt` hears of each
/// broken link and closed folder that only might have led to matches.
std::vector<InputFile> match_on_disk(const std::string& folder, const Glob& glob, const Warn& doubt,
                                     const std::stop_token& stop);

}  // namespace lmprep
