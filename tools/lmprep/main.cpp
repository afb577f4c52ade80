#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "cli/command_line.hpp"
#include "cli/config_file.hpp"
#include "cli/help.hpp"
#include "cli/supervisor.hpp"

namespace lmprep::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

bool asks_for_help(const std::string& argument) { return argument == "--help" || argument == "-h"; }

/// Removes the command's name from `arguments`.
const CommandInfo& take_command(std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) return default_command();
  for (const std::ptrdiff_t words : {2, 1}) {
    if (std::ssize(arguments) < words) continue;
    const CommandInfo* command = find_command(joined({arguments.begin(), arguments.begin() + words}, " "));
    if (command == nullptr) continue;
    arguments.erase(arguments.begin(), arguments.begin() + words);
    return *command;
  }
  if (arguments[0] == "chats" || arguments[0] == "tokenize-chats") {
    throw Error(ErrorKind::usage,
                "chats have a command of their own: see 'lmprep-chats --help'. It comes with the Python "
                "package's extra lmprep[chat]");
  }
  std::vector<std::string> names;
  for (const CommandInfo& command : all_commands()) names.emplace_back(command.name);
  throw Error(ErrorKind::usage,
              fmt::format("'{}' is not a command; the commands are {}", arguments[0], joined(names, ", ")));
}

/// What to print if `arguments` stop short of a command, as `lmprep dict` does. Otherwise it is empty.
std::string commands_to_choose_from(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return has_default_config() ? "" : overview();
  if (asks_for_help(arguments[0])) return overview();
  const bool stops_short = arguments.size() == 1 || asks_for_help(arguments[1]);
  if (!stops_short || find_command(arguments[0]) != nullptr) return "";
  return list_commands(arguments[0] + " ");
}

void dispatch(std::string_view program, std::vector<std::string> arguments) {
  program.remove_prefix(program.rfind('/') + 1);
  if (program == "fairseq-preprocess" || program == "preprocess")
    arguments.insert(arguments.begin(), "preprocess");
  if (!arguments.empty() && arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  if (const std::string choice = commands_to_choose_from(arguments); !choice.empty()) return print(choice);

  const DeclaredCommand declared(take_command(arguments));
  if (parse_command_line(declared, arguments)) declared.command->run();
}

// oneTBB ends the process this way when it cannot start a thread. The next run removes what is staged.
[[noreturn]] void report_termination() {
  complain({"a thread could not start, or ran out of memory; raise ulimit -u or -v, or lower --workers"},
           "error");
  ::_exit(kFailed);
}

}  // namespace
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
