#pragma once

#include <string>

#include "lmprep/shards.hpp"

namespace lmprep::cli {

std::string format_status(const ShardStatus& status);

}  // namespace lmprep::cli
