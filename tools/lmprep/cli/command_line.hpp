#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace lmprep::cli {

/// Sets the command's flags from `arguments`, and then from the config file. Returns false if it printed the
/// help or the version instead.
bool parse_command_line(const DeclaredCommand& command, const std::vector<std::string>& arguments);

}  // namespace lmprep::cli
