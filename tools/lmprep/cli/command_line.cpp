// The only file that knows CLI11.
#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/config_file.hpp"
#include "cli/help.hpp"
#include "console/console.hpp"

namespace lmprep::cli {
namespace {

/// CLI11 reads some values as a syntax of its own: `[a,b]` as a list, `{}` as an empty one, and `%%` as a
/// separator. A NUL, which no argument can hold, hides such an ending from it.
std::string shielded(const std::string& argument) {
  const bool is_at_risk = argument.ends_with(']') || argument.ends_with("{}") || argument.ends_with("%%");
  return is_at_risk ? argument + '\0' : argument;
}

std::string unshielded(std::string argument) {
  if (argument.ends_with('\0')) argument.pop_back();
  return argument;
}

std::string parser_names(const Option& flag) {
  if (flag.is_positional) return flag.name;
  std::string names = "--" + flag.name;
  for (const std::string& alias : flag.aliases) names += ",--" + alias;
  if (flag.letter != 0) names += {',', '-', flag.letter};
  return names;
}

void add_flag(CLI::App& app, const Option& flag, GivenFlags& given) {
  const auto set = [&flag, &given](Option::Words words) {
    if (!flag.may_repeat && words.size() > 1)
      throw Error(ErrorKind::usage, fmt::format("--{} can be given only once", flag.name));
    std::ranges::transform(words, words.begin(), unshielded);
    flag.set(words);
    given.insert(&flag);
    return true;
  };
  if (flag.type == Option::Type::toggle) {
    app.add_flag_callback(parser_names(flag), [set] { set({"true"}); });
    return;
  }
  CLI::Option* option = app.add_option(parser_names(flag), CLI::callback_t(set));
  if (flag.is_list) {
    option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  } else if (!flag.may_repeat) {
    option->take_all();
  } else if (!flag.is_positional) {
    option->take_last();  // as argparse does
  }
}

/// Hands a nested command its arguments, and takes them off the end of `arguments`.
void split_off_nested(const Option& flag, std::vector<std::string>& arguments, GivenFlags& given) {
  const auto first = std::ranges::find_first_of(arguments, flag.choices);
  if (first == arguments.end()) return;
  flag.set({first, arguments.end()});
  given.insert(&flag);
  arguments.erase(first, arguments.end());
}

/// In reverse, as CLI11 wants them. It would take the value of `--flag=` from the next argument.
std::vector<std::string> prepare(const std::vector<std::string>& arguments) {
  std::vector<std::string> prepared;
  for (const std::string& argument : arguments) {
    const bool empty_value = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    prepared.push_back(empty_value ? argument.substr(0, argument.size() - 1) : shielded(argument));
    if (empty_value) prepared.emplace_back();
  }
  std::ranges::reverse(prepared);
  return prepared;
}

/// Whether the command reads text, and none of its flags has said which.
bool lacks_input(const OptionList& flags, const GivenFlags& given) {
  const auto is_input = [](const Option* flag) { return flag->is_input; };
  return std::ranges::any_of(flags.all(), &Option::is_input) && std::ranges::none_of(given, is_input);
}

void require_flags(const DeclaredCommand& command, const GivenFlags& given) {
  for (const Option& flag : command.flags.all()) {
    if (!flag.is_required || given.contains(&flag)) continue;
    const std::string shown = flag.is_positional ? flag.value_name : "--" + flag.name;
    throw Error(ErrorKind::usage,
                fmt::format("{} is required; see 'lmprep {} --help'", shown, command.info.name));
  }
}

/// argparse takes any unique beginning of a flag, so pasted commands hold such. They are only pointed out,
/// since a new flag would change what they mean.
std::vector<std::string> flags_meant_by(const std::string& argument, const OptionList& flags) {
  std::string start = argument.substr(0, argument.find('='));
  std::ranges::replace(start, '_', '-');
  std::vector<std::string> meant;
  for (const Option& flag : flags.all()) {
    const std::string name = "--" + flag.name;
    if (name == start) return {name};
    const bool is_offered = !flag.is_positional && !flag.help.empty();
    if (is_offered && start.size() > 2 && name.starts_with(start)) meant.push_back(name);
  }
  return meant;
}

std::string describe_extra(const std::string& argument, const DeclaredCommand& command) {
  if (!argument.starts_with('-'))
    return fmt::format(
        "unexpected argument '{}'; see 'lmprep {} --help', or if the shell expanded a glob, put it in quotes",
        argument, command.info.name);
  const std::vector<std::string> meant = flags_meant_by(argument, command.flags);
  if (meant.empty())
    return fmt::format("unknown flag '{}'; see 'lmprep {} --help'", argument, command.info.name);
  return fmt::format("unknown flag '{}'; write '{}'", argument, joined(meant, "' or '"));
}

}  // namespace

bool parse_command_line(const DeclaredCommand& command, const std::vector<std::string>& arguments) {
  CLI::App app;
  app.set_version_flag("--version", "");
  std::string config;
  const CLI::Option* config_flag = app.add_option("--config", config)->take_last();
  GivenFlags given;
  std::vector<std::string> own_arguments = arguments;
  for (const Option& flag : command.flags.all()) {
    if (is_nested_command(flag)) {
      split_off_nested(flag, own_arguments, given);
    } else {
      add_flag(app, flag, given);
    }
  }

  try {
    app.parse(prepare(own_arguments));
  } catch (const CLI::CallForHelp&) {
    print(help_for(command));
    return false;
  } catch (const CLI::CallForVersion&) {
    print(fmt::format("lmprep {}\n", version()));
    return false;
  } catch (const CLI::ExtrasError&) {
    throw Error(ErrorKind::usage, describe_extra(unshielded(app.remaining().at(0)), command));
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::usage, fmt::format("{}; see 'lmprep {} --help'", error.what(), command.info.name));
  }

  if (config_flag->count() != 0) {
    apply_config_file(unshielded(config), command, given);
  } else if (lacks_input(command.flags, given) && has_default_config()) {
    apply_config_file(kDefaultConfig, command, given);
  }
  require_flags(command, given);
  return true;
}

}  // namespace lmprep::cli
