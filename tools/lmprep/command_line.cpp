#include "command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "config_file.hpp"
#include "console.hpp"

namespace lmprep::cli {
namespace {

bool is_positional(const Flag& flag) { return !flag.names.starts_with('-'); }

CLI::Option* add_flag(CLI::App& app, const Flag& flag) {
  if (flag.value_name.empty()) return app.add_flag_callback(flag.names, [&flag] { flag.set(""); });
  const auto set_all = [&flag](const CLI::results_t& values) {
    for (const std::string& value : values) flag.set(value);
    return true;
  };
  CLI::Option* option = app.add_option(flag.names, CLI::callback_t(set_all));
  if (flag.is_list) {
    option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  } else if (!is_positional(flag)) {
    option->take_last();  // as argparse does
  }
  return option;
}

/// Hands a nested command its arguments, and returns those before it.
std::vector<std::string> split_off_nested(const Flags& flags, std::vector<std::string> arguments) {
  for (const Flag& flag : flags.all()) {
    const auto first = std::ranges::find_first_of(arguments, flag.nested_commands);
    std::for_each(first, arguments.end(), flag.set);
    arguments.erase(first, arguments.end());
  }
  return arguments;
}

void require_flags(const CommandInfo& command, const Flags& flags, const std::set<const Flag*>& given) {
  for (const Flag& flag : flags.all()) {
    if (!flag.required || given.contains(&flag)) continue;
    throw Error(ErrorKind::usage,
                fmt::format("{} is required; see 'lmprep {} --help'",
                            is_positional(flag) ? flag.value_name : flag.names, command.name));
  }
}

std::string describe_extra(const std::string& argument, const CommandInfo& command, const CLI::App& app) {
  if (!argument.starts_with('-'))
    return fmt::format(
        "unexpected argument '{}'; see 'lmprep {} --help', or if the shell expanded a glob, put it in quotes",
        argument, command.name);
  std::string dashed = argument.substr(0, argument.find('='));
  std::ranges::replace(dashed, '_', '-');
  if (app.get_option_no_throw(dashed) != nullptr)
    return fmt::format("unknown flag '{}'; write '{}'", argument, dashed);
  return fmt::format("unknown flag '{}'; see 'lmprep {} --help'", argument, command.name);
}

/// In reverse, as CLI11 wants them. It would take the value of `--flag=` from the next argument.
std::vector<std::string> prepare(const std::vector<std::string>& arguments) {
  std::vector<std::string> prepared;
  for (const std::string& argument : arguments) {
    const bool empty_value = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    prepared.push_back(empty_value ? argument.substr(0, argument.size() - 1) : argument);
    if (empty_value) prepared.emplace_back();
  }
  std::ranges::reverse(prepared);
  return prepared;
}

}  // namespace

bool parse_command_line(const CommandInfo& command, const Flags& flags,
                        const std::vector<std::string>& arguments) {
  CLI::App app;
  app.set_version_flag("--version", "");
  std::string config;
  const CLI::Option* has_config = app.add_option("--config", config)->take_last();
  std::vector<std::pair<const Flag*, const CLI::Option*>> options;
  for (const Flag& flag : flags.all()) {
    if (flag.nested_commands.empty()) options.emplace_back(&flag, add_flag(app, flag));
  }
  try {
    app.parse(prepare(split_off_nested(flags, arguments)));
    std::set<const Flag*> given;
    for (const auto& [flag, option] : options) {
      if (option->count() != 0) given.insert(flag);
    }
    if (has_config->count() != 0) apply_config_file(config, command.name, flags, given);
    require_flags(command, flags, given);
    return true;
  } catch (const CLI::CallForHelp&) {
    print(help_for(command, flags));
  } catch (const CLI::CallForVersion&) {
    print(fmt::format("lmprep {}\n", version()));
  } catch (const CLI::ExtrasError&) {
    throw Error(ErrorKind::usage, describe_extra(app.remaining().at(0), command, app));
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::usage, fmt::format("{}; see 'lmprep {} --help'", error.what(), command.name));
  }
  return false;
}

std::string help_for(const CommandInfo& command, const Flags& flags) {
  constexpr std::size_t kColumn = 28;
  std::string usage = fmt::format("lmprep {}", command.name);
  std::string last = "[FLAGS]";
  std::string details;
  std::string group;
  for (const Flag& flag : flags.all()) {
    if (flag.group.empty()) continue;
    if (flag.group != group) details += fmt::format("\n{}:\n", group = flag.group);
    std::string shown = is_positional(flag)
                            ? flag.value_name
                            : flag.names + (flag.value_name.empty() ? "" : " " + flag.value_name);
    if (flag.is_list) shown += "...";
    if (!flag.nested_commands.empty()) {
      last += " " + shown;
    } else if (flag.required || is_positional(flag))
      usage += flag.required ? " " + shown : " [" + shown + "]";
    if (shown.size() >= kColumn) shown += "\n" + std::string(kColumn + 2, ' ');
    details += fmt::format("  {:<{}}{}\n", shown, kColumn, flag.help);
  }
  details += fmt::format("  {:<{}}{}\n", "--config FILE", kColumn, "Read further flags from this TOML file");
  return fmt::format("{}.\n\nUsage: {} {}\n{}\nExample:\n  {}\n", command.summary, usage, last, details,
                     command.example);
}

}  // namespace lmprep::cli
