#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "command_line.hpp"
#include "supervisor.hpp"

namespace lmprep::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr const char* kDefaultConfig = "lmprep.toml";

std::string list_commands(std::string_view start) {
  std::string text;
  for (const CommandInfo& info : all_commands()) {
    if (info.name.starts_with(start)) text += fmt::format("  {:<16}{}\n", info.name, info.summary);
  }
  return text;
}

std::string overview() {
  const CommandInfo main_command = all_commands().front();
  Flags flags;
  const auto command = main_command.make();
  command->declare(flags);
  return fmt::format("Commands (the default is preprocess; each has its own --help):\n{}\n{}",
                     list_commands(""), help_for(main_command, flags));
}

/// Removes the command's name from `arguments`.
CommandInfo take_command(std::vector<std::string>& arguments) {
  if (arguments[0].starts_with('-')) return all_commands().front();
  const std::vector<CommandInfo> commands = all_commands();
  for (const std::ptrdiff_t words : {2, 1}) {
    if (std::ssize(arguments) < words) continue;
    const std::string name = words == 1 ? arguments[0] : arguments[0] + " " + arguments[1];
    const auto found = std::ranges::find(commands, name, &CommandInfo::name);
    if (found == commands.end()) continue;
    arguments.erase(arguments.begin(), arguments.begin() + words);
    return *found;
  }
  std::string names;
  for (const CommandInfo& info : commands) names += fmt::format("{}{}", names.empty() ? "" : ", ", info.name);
  throw Error(ErrorKind::usage,
              fmt::format("'{}' is not a command; the commands are {}", arguments[0], names));
}

void mention_unread_config(const std::vector<std::string>& arguments) {
  const auto names_config = [](const std::string& word) { return word.starts_with("--config"); };
  if (::access(kDefaultConfig, F_OK) != 0 || std::ranges::any_of(arguments, names_config)) return;
  complain({"only a bare 'lmprep' reads this file by itself; beside flags, add --config lmprep.toml",
            kDefaultConfig},
           "warning");
}

void dispatch(std::string_view program, std::vector<std::string> arguments) {
  program.remove_prefix(program.rfind('/') + 1);
  if (program == "fairseq-preprocess" || program == "preprocess")
    arguments.insert(arguments.begin(), "preprocess");
  if (arguments.empty() && ::access(kDefaultConfig, F_OK) == 0) arguments = {"--config", kDefaultConfig};
  if (arguments.empty() || arguments[0] == "--help" || arguments[0] == "-h") return print(overview());
  if (arguments[0] == "dict" && (arguments.size() == 1 || arguments[1] == "--help"))
    return print("Commands (each has its own --help):\n" + list_commands("dict "));

  const CommandInfo info = take_command(arguments);
  const auto command = info.make();
  Flags flags;
  command->declare(flags);
  try {
    if (parse_command_line(info, flags, arguments)) command->run();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::usage && info.name == "preprocess") mention_unread_config(arguments);
    throw;
  }
}

// oneTBB ends the process this way when it cannot start a thread. The next run removes what is staged.
[[noreturn]] void report_termination() {
  complain({"a thread could not start, or ran out of memory; raise ulimit -u or -v, or lower --workers"},
           "error");
  ::_exit(kFailed);
}

}  // namespace

std::vector<CommandInfo> all_commands() {
  return {preprocess_command(), tokenize_command(),     cluster_command(), cluster_status_command(),
          verify_command(),     inspect_command(),      decode_command(),  merge_command(),
          dict_merge_command(), dict_convert_command(), bench_command(),   manual_command(),
          completion_command()};
}

}  // namespace lmprep::cli

int main(int argc, char** argv) {
  using namespace lmprep::cli;
  std::set_terminate(report_termination);
  std::signal(SIGXFSZ, SIG_IGN);  // a write past `ulimit -f` then fails like any other
  try {
    dispatch(argv[0], {argv + 1, argv + argc});
    return 0;
  } catch (const lmprep::Error& error) {
    complain(error.message(), "error");
    die_of_caught_signal();
    return error.kind() == lmprep::ErrorKind::usage ? kWrongUsage : kFailed;
  } catch (const SilentExit& exit) {
    return exit.status;
  } catch (const std::bad_alloc&) {
    complain({"out of memory"}, "error");
  } catch (const std::exception& error) {
    complain({error.what()}, "error");
  }
  return kFailed;
}
