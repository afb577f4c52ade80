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

/// The first is the default.
std::vector<CommandInfo> all_commands() {
  return {preprocess_command(), verify_command(),     inspect_command(),      decode_command(),
          merge_command(),      dict_merge_command(), dict_convert_command(), bench_command()};
}

std::string overview() {
  const CommandInfo main_command = all_commands().front();
  Flags flags;
  const auto command = main_command.make();
  command->declare(flags);
  std::string text = help_for(main_command, flags);
  text += "\nCommands (the default is preprocess; each has its own --help):\n";
  for (const CommandInfo& info : all_commands()) text += fmt::format("  {:<16}{}\n", info.name, info.summary);
  return text;
}

/// Removes the command's name from `arguments`.
CommandInfo take_command(std::vector<std::string>& arguments) {
  if (arguments[0].starts_with('-')) return all_commands().front();
  const std::string two_words = arguments.size() > 1 ? arguments[0] + " " + arguments[1] : "";
  std::string names;
  for (const CommandInfo& info : all_commands()) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", info.name);
    if (info.name != arguments[0] && info.name != two_words) continue;
    arguments.erase(arguments.begin(), arguments.begin() + (info.name == two_words ? 2 : 1));
    return info;
  }
  throw Error(ErrorKind::usage,
              fmt::format("'{}' is not a command; the commands are {}", arguments[0], names));
}

void dispatch(std::string_view program, std::vector<std::string> arguments) {
  program.remove_prefix(program.rfind('/') + 1);
  if (program == "fairseq-preprocess" || program == "preprocess")
    arguments.insert(arguments.begin(), "preprocess");
  const bool only_a_group =
      !arguments.empty() && arguments[0] == "dict" && (arguments.size() == 1 || arguments[1] == "--help");
  if (arguments.empty() || arguments[0] == "--help" || arguments[0] == "-h" || only_a_group)
    return print(overview());

  const CommandInfo info = take_command(arguments);
  const auto command = info.make();
  Flags flags;
  command->declare(flags);
  if (parse_command_line(info, flags, arguments)) command->run();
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
  } catch (const std::bad_alloc&) {
    complain({"out of memory"}, "error");
  } catch (const std::exception& error) {
    complain({error.what()}, "error");
  }
  return kFailed;
}
