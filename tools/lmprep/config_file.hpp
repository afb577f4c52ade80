#pragma once

#include <set>
#include <string>
#include <string_view>

#include "flags.hpp"

namespace lmprep::cli {

/// Sets the flags that a TOML file names, except those `given` already, and adds them to `given`.
void apply_config_file(const std::string& path, std::string_view command, const Flags& flags,
                       std::set<const Flag*>& given);

}  // namespace lmprep::cli
