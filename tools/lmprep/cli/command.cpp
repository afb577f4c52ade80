#include "cli/command.hpp"

#include <algorithm>
#include <utility>

#include "console/console.hpp"

namespace lmprep::cli {
namespace {

std::vector<CommandInfo>& registered_commands() {
  static std::vector<CommandInfo> commands;
  return commands;
}

}  // namespace

void add_command(const CommandInfo& info) {
  const auto place = [](const CommandInfo& command) { return std::pair(command.purpose, command.name); };
  std::vector<CommandInfo>& commands = registered_commands();
  commands.insert(std::ranges::lower_bound(commands, place(info), {}, place), info);
}

const std::vector<CommandInfo>& all_commands() { return registered_commands(); }

const CommandInfo* find_command(std::string_view name) {
  const auto found = std::ranges::find(all_commands(), name, &CommandInfo::name);
  return found != all_commands().end() ? &*found : nullptr;
}

const CommandInfo& default_command() { return *find_command("preprocess"); }

DeclaredCommand::DeclaredCommand(const CommandInfo& about) : info(about), command(about.make()) {
  command->declare(flags);
  std::erase_if(flags.all(), [](const Option& flag) { return flag.offer == Option::Offer::python_only; });
}

void declare_json_flag(OptionList& flags, bool& wants_json) {
  flags.toggle("json", wants_json, "Print the report as one JSON object instead");
}

void declare_nested_command(OptionList& flags, const Option::Words& commands, Option::Words& words,
                            std::string help) {
  Option& flag = flags.texts("command", words, joined(commands, "|") + " FLAGS", std::move(help));
  flag.positional().choices = commands;
}

}  // namespace lmprep::cli
