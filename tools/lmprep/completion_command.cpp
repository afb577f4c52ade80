#include <fmt/core.h>

#include <map>
#include <set>

#include "catalog.hpp"
#include "console.hpp"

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

std::string replaced(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

/// A branch of a `case` that sets the command's flags, and offers the choices of the flag just typed.
std::string flags_branch(const std::string& pattern, const CommandInfo& command) {
  std::string names;
  std::string nested;
  std::string values;
  for (const Flag& flag : visible_flags(command)) {
    for (const std::string& name : flag.nested_commands) nested += name + " ";
    if (!is_named(flag)) continue;
    names += replaced(flag.names, ',', ' ') + " ";
    if (flag.value_name.empty()) continue;
    const bool has_choices = flag.value_name.find('|') != std::string::npos;
    values += fmt::format("        {}) offers='{}' ;;\n", replaced(flag.names, ',', '|'),
                          has_choices ? replaced(flag.value_name, '|', ' ') : "");
  }
  return fmt::format("    {})\n      flags='{}' offers='{}'\n      case $previous in\n{}      esac ;;\n",
                     pattern, names, nested, values);
}

/// The most specific patterns come first: a command within another, then names of two words.
std::string flags_branches(std::vector<CommandInfo> commands) {
  const std::string by_default = flags_branch("' '|' -'*", commands.front());
  std::stable_partition(commands.begin(), commands.end(),
                        [](const CommandInfo& c) { return c.name.find(' ') != std::string_view::npos; });
  std::string nested;
  std::string plain;
  for (const CommandInfo& command : commands) {
    plain += flags_branch(fmt::format("' {} '*", command.name), command);
    for (const Flag& flag : visible_flags(command)) {
      for (const std::string& name : flag.nested_commands) {
        const CommandInfo& inner = *std::ranges::find(commands, name, &CommandInfo::name);
        nested += flags_branch(fmt::format("' {0} {1} '*|' {0} '*' {1} '*", command.name, name), inner);
      }
    }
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
  void declare(Flags& /*flags*/) override {}

  void run() override {
    print(fmt::format(kCompletionScript, flags_branches(all_commands()), name_branches(all_commands())));
  }
};

}  // namespace

CommandInfo completion_command() {
  return {"completion", "Print the completion script for bash and zsh", "source <(lmprep completion)",
          make_command<CompletionCommand>};
}

}  // namespace lmprep::cli
