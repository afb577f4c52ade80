// The commands and their flags as people read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace lmprep::cli {

/// A flag as the help, the manual and the completion show it.
struct HelpEntry {
  std::vector<std::string> names;  ///< With their dashes. A positional argument has none.
  std::string value;               ///< Empty for a toggle.
  std::string text;
  std::vector<std::string> choices = {};

  /// "-s,--source-lang LANG"
  std::string syntax() const;
};

struct HelpSection {
  std::string heading;
  std::vector<HelpEntry> entries;
};

/// The flags that are not hidden, --config among them.
std::vector<HelpSection> help_sections(const OptionList& flags);

/// "lmprep merge PREFIX... --output PREFIX [FLAGS]"
std::string usage_of(const DeclaredCommand& command);
std::string help_for(const DeclaredCommand& command);

/// A line for each command whose name begins with `start`, under the headings of their purposes.
std::string list_commands(std::string_view start);
/// What `lmprep --help` prints.
std::string overview();

}  // namespace lmprep::cli
