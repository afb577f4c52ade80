#include "cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/supervisor.hpp"
#include "console/console.hpp"
#include "console/wrapping.hpp"

namespace lmprep::cli {
namespace {

constexpr std::array kPurposeHeadings = {"Make training data", "Make a vocabulary", "Work with datasets",
                                         "Use a cluster, or measure a machine", "Set up a shell"};

// Where explanations begin.
constexpr std::size_t kFlagColumn = 30;
constexpr std::size_t kCommandColumn = 18;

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

/// The explanation stands in a column of its own, or on a narrow terminal below the name.
std::string format_row(const std::string& name, std::string_view explanation, std::size_t column) {
  constexpr std::size_t kLeastRoom = 40;
  constexpr std::size_t kNarrowColumn = 6;
  const bool is_narrow = terminal_columns() < column + kLeastRoom;
  const std::string start = "  " + name;
  if (!is_narrow && start.size() + 2 <= column)
    return wrapped(fmt::format("{:<{}}", start, column), explanation, column);
  if (is_narrow) column = kNarrowColumn;
  // A long list of choices may break after any of them.
  std::string text;
  for (std::string line = start; !line.empty();) {
    const std::size_t bar =
        line.size() > terminal_columns() ? line.rfind('|', terminal_columns() - 1) : std::string::npos;
    text += line.substr(0, bar == std::string::npos ? bar : bar + 1) + "\n";
    line = bar == std::string::npos ? "" : "    " + line.substr(bar + 1);
  }
  return text + wrapped(std::string(column, ' '), explanation, column);
}

std::string paragraph(std::string_view text) { return wrapped("", text, 0); }

std::string format_example(const CommandInfo& command) {
  return "\nExample:\n" + wrapped_command("  ", command.example, 6);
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
  std::string text =
      paragraph(fmt::format("{}.", command.info.summary)) + "\n" + wrapped("Usage: ", usage_of(command), 9);
  for (const HelpSection& section : help_sections(command.flags)) {
    text += "\n" + paragraph(section.heading + ":");
    for (const HelpEntry& entry : section.entries)
      text += format_row(entry.syntax(), entry.text, kFlagColumn);
  }
  return text + format_example(command.info);
}

std::string list_commands(std::string_view start) {
  std::string text;
  std::string_view last_heading;
  for (const CommandInfo& command : all_commands()) {
    if (!command.name.starts_with(start)) continue;
    const std::string_view heading = kPurposeHeadings.at(static_cast<std::size_t>(command.purpose));
    if (heading != last_heading) text += fmt::format("{}:\n", heading);
    last_heading = heading;
    text += format_row(std::string(command.name), command.summary, kCommandColumn);
  }
  return text;
}

std::string overview() {
  return list_commands("") + "\nUsage: lmprep [COMMAND] [FLAGS]\n" +
         paragraph("'lmprep help COMMAND' lists a command's flags. The default command is preprocess.") +
         paragraph(
             "Flags can also stand in a TOML file: in that of --config FILE, or in lmprep.toml, which is "
             "read "
             "from the working directory whenever the command line names no input.") +
         paragraph("Chats have a command of their own, lmprep-chats, which comes with the Python package.") +
         format_example(default_command());
}

}  // namespace lmprep::cli
