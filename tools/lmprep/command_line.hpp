#pragma once

#include <string>
#include <vector>

#include "command.hpp"

namespace lmprep::cli {

/// Sets the flags from `arguments`. Returns false if it printed the help or the version instead.
bool parse_command_line(const CommandInfo& command, const Flags& flags,
                        const std::vector<std::string>& arguments);

std::string help_for(const CommandInfo& command, const Flags& flags);

}  // namespace lmprep::cli
