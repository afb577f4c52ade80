#pragma once

#include <set>
#include <string>

#include "cli/command.hpp"

namespace lmprep::cli {

inline constexpr const char* kDefaultConfig = "lmprep.toml";

/// In the working directory.
bool has_default_config();

using GivenFlags = std::set<const Option*>;

/// Sets the flags that a TOML file names, except those `given` already, and adds them to `given`.
void apply_config_file(const std::string& path, const DeclaredCommand& command, GivenFlags& given);

}  // namespace lmprep::cli
