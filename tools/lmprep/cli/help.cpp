#include "cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/supervisor.hpp"
#include "console/console.hpp"

namespace lmprep::cli {
namespace {

constexpr std::array kPurposeHeadings = {"Make training data", "Make a vocabulary", "Work with datasets",
                                         "Use a cluster, or measure a machine", "Set up a shell"};

HelpEntry entry_for(const Option& flag) {
  HelpEntry entry{.value = flag.value_name + (flag.is_list ? "..." : ""),
                  .text = flag.explanation(),
                  .choices = flag.choices};
  if (flag.is_positional) return entry;
  if (flag.letter != 0) entry.names.push_back({'-', flag.letter});
  entry.names.push_back("--" + flag.name);
  return entry;
}

HelpEntry config_entry(const OptionList& flags) {
  std::string text = "Read further flags from this TOML file";
  if (std::ranges::any_of(flags.all(), &Option::is_input))
    text += " (default: lmprep.toml, if no input is named)";
  return {{"--config"}, "FILE", text};
}

std::string format_entry(const HelpEntry& entry) {
  constexpr std::size_t kColumn = 28;
  std::string syntax = entry.syntax();
  if (syntax.size() >= kColumn) syntax += "\n" + std::string(kColumn + 2, ' ');
  return fmt::format("  {:<{}}{}\n", syntax, kColumn, entry.text);
}

}  // namespace

std::string HelpEntry::syntax() const {
  const bool has_both = !names.empty() && !value.empty();
  return joined(names, ",") + (has_both ? " " : "") + value;
}

std::vector<HelpSection> help_sections(const OptionList& flags) {
  std::vector<HelpSection> sections;
  const auto section_for = [&](const std::string& heading) -> HelpSection& {
    const auto found = std::ranges::find(sections, heading, &HelpSection::heading);
    return found != sections.end() ? *found : sections.emplace_back(HelpSection{heading});
  };
  for (const Option& flag : flags.all()) {
    if (!flag.help.empty()) section_for(flag.group).entries.push_back(entry_for(flag));
  }
  section_for(kRunningHeading).entries.push_back(config_entry(flags));
  // What all commands share comes last.
  std::stable_partition(sections.begin(), sections.end(),
                        [](const HelpSection& section) { return section.heading != kRunningHeading; });
  return sections;
}

std::string usage_of(const DeclaredCommand& command) {
  std::string usage = fmt::format("lmprep {}", command.info.name);
  std::string ending = " [FLAGS]";
  for (const Option& flag : command.flags.all()) {
    const std::string syntax = entry_for(flag).syntax();
    if (is_nested_command(flag)) {
      ending += " " + syntax;
    } else if (flag.is_required) {
      usage += " " + syntax;
    } else if (flag.is_positional) {
      usage += " [" + syntax + "]";
    }
  }
  return usage + ending;
}

std::string help_for(const DeclaredCommand& command) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n", command.info.summary, usage_of(command));
  for (const HelpSection& section : help_sections(command.flags)) {
    text += fmt::format("\n{}:\n", section.heading);
    for (const HelpEntry& entry : section.entries) text += format_entry(entry);
  }
  return text + fmt::format("\nExample:\n  {}\n", command.info.example);
}

std::string list_commands(std::string_view start) {
  std::string text;
  std::string_view last_heading;
  for (const CommandInfo& command : all_commands()) {
    if (!command.name.starts_with(start)) continue;
    const std::string_view heading = kPurposeHeadings.at(static_cast<std::size_t>(command.purpose));
    if (heading != last_heading) text += fmt::format("{}:\n", heading);
    last_heading = heading;
    text += fmt::format("  {:<16}{}\n", command.name, command.summary);
  }
  return text;
}

std::string overview() {
  return fmt::format(
      "{}\n"
      "Usage: lmprep [COMMAND] [FLAGS]\n"
      "'lmprep help COMMAND' lists a command's flags. The default command is preprocess.\n"
      "Flags can also stand in a TOML file: in that of --config FILE, or in lmprep.toml, which is read\n"
      "from the working directory whenever the command line names no input.\n"
      "Chats have a command of their own, lmprep-chats, which comes with the Python package.\n\n"
      "Example:\n  {}\n",
      list_commands(""), default_command().example);
}

}  // namespace lmprep::cli
