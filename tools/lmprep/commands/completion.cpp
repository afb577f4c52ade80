#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/help.hpp"
#include "console/console.hpp"

namespace lmprep::cli {
namespace {

// Where nothing is offered, `-o default` completes file names.
constexpr std::string_view kCompletionScript =
    R"script(# Completion for lmprep, in bash and zsh. 'lmprep completion' prints it.
if [ -n "${{ZSH_VERSION-}}" ]; then autoload -U +X bashcompinit && bashcompinit; fi

_lmprep() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local typed=' ' flags='' offers='' i
  for ((i = 1; i < COMP_CWORD; i++)); do typed+="${{COMP_WORDS[i]}} "; done
  case $typed in
{}  esac
  case $typed in
{}  esac
  if [[ $current == -* ]]; then offers="--help $flags"; fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}}
complete -o default -F _lmprep lmprep
)script";

/// The commands that may follow this one's flags.
std::vector<std::string> nested_commands_of(const CommandInfo& command) {
  const DeclaredCommand declared(command);
  const auto nested = std::ranges::find_if(declared.flags.all(), is_nested_command);
  return nested != declared.flags.all().end() ? nested->choices : std::vector<std::string>();
}

/// A branch of a `case` that sets the command's flags, and offers the choices of the flag just typed.
std::string flags_branch(const std::string& pattern, const CommandInfo& command) {
  std::string names;
  std::string values;
  for (const HelpSection& section : help_sections(DeclaredCommand(command).flags)) {
    for (const HelpEntry& entry : section.entries) {
      if (entry.names.empty()) continue;
      names += joined(entry.names, " ") + " ";
      if (entry.value.empty()) continue;
      values +=
          fmt::format("        {}) offers='{}' ;;\n", joined(entry.names, "|"), joined(entry.choices, " "));
    }
  }
  return fmt::format("    {})\n      flags='{}' offers='{}'\n      case $previous in\n{}      esac ;;\n",
                     pattern, names, joined(nested_commands_of(command), " "), values);
}

/// The most specific patterns come first: a command within another, then names of two words.
std::string flags_branches(std::vector<CommandInfo> commands) {
  const std::string by_default = flags_branch("' '|' -'*", default_command());
  std::stable_partition(commands.begin(), commands.end(),
                        [](const CommandInfo& c) { return c.name.find(' ') != std::string_view::npos; });
  std::string nested;
  std::string plain;
  for (const CommandInfo& command : commands) {
    plain += flags_branch(fmt::format("' {} '*", command.name), command);
    for (const std::string& name : nested_commands_of(command))
      nested +=
          flags_branch(fmt::format("' {0} {1} '*|' {0} '*' {1} '*", command.name, name), *find_command(name));
  }
  return nested + plain + by_default;
}

/// Branches that offer the next word of a command's name.
std::string name_branches(const std::vector<CommandInfo>& commands) {
  std::map<std::string, std::set<std::string_view>> next_words;
  for (const CommandInfo& command : commands) {
    const std::size_t space = command.name.find(' ');
    const std::string_view first = command.name.substr(0, space);
    next_words[" "].insert(first);
    if (space != std::string_view::npos)
      next_words[fmt::format(" {} ", first)].insert(command.name.substr(space + 1));
  }
  std::string branches;
  for (const auto& [typed, words] : next_words) {
    branches += fmt::format("    '{}') offers+='", typed);
    for (const std::string_view word : words) branches.append(" ").append(word);
    branches += "' ;;\n";
  }
  return branches;
}

class CompletionCommand : public Command {
 public:
  void declare(OptionList& /*flags*/) override {}

  void run() override {
    print(fmt::format(kCompletionScript, flags_branches(all_commands()), name_branches(all_commands())));
  }
};

const Registration<CompletionCommand> kCompletionCommand({
    .name = "completion",
    .purpose = Purpose::learn_tool,
    .summary = "Print the completion script for bash and zsh",
    .example = "source <(lmprep completion)",
});

}  // namespace
}  // namespace lmprep::cli
