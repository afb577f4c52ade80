#include "slurm/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "lmprep/error.hpp"

namespace lmprep::cli {
namespace {

constexpr int kCannotRun = 127;

template <class Result>
Result checked(Result result, const std::string& program) {
  if (result < 0)
    throw Error(ErrorKind::io, "cannot run it: " + std::generic_category().message(errno), program);
  return result;
}

void read_lines(int descriptor, const std::function<void(const std::string&)>& on_line) {
  std::string line;
  for (char c = 0; ::read(descriptor, &c, 1) == 1;) {
    if (c == '\n') {
      on_line(std::exchange(line, ""));
    } else {
      line += c;
    }
  }
}

}  // namespace

bool run_child(const std::vector<std::string>& command, const ChildOptions& options) {
  const std::string& program = command.front();
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  // A file, not a pipe, so that neither side can block the other.
  const int input = checked(::memfd_create("input", MFD_CLOEXEC), program);
  checked(::pwrite(input, options.input.data(), options.input.size(), 0), program);
  std::array<int, 2> output{};
  checked(::pipe2(output.data(), O_CLOEXEC), program);

  const pid_t child = checked(::fork(), program);
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::dup2(input, STDIN_FILENO);
    if (options.on_line) ::dup2(output[1], STDOUT_FILENO);
    if (options.takes_errors) ::dup2(output[1], STDERR_FILENO);
    for (const char* name : options.unset) ::unsetenv(name);
    ::execvp(arguments[0], arguments.data());
    ::_exit(errno == ENOENT ? kCannotRun : 1);
  }
  ::close(input);
  ::close(output[1]);
  if (options.on_line) read_lines(output[0], options.on_line);
  ::close(output[0]);
  int status = 0;
  checked(::waitpid(child, &status, 0), program);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotRun)
    throw Error(ErrorKind::not_found,
                fmt::format("{} cannot be run here; without Slurm, pass 'lmprep cluster --local'", program));
  return status == 0;
}

std::string shell_join(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_quote(word);
  return line;
}

std::vector<std::string> shell_split(const std::string& text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool separates = quote == 0 && (c == ' ' || c == '\t' || c == '\n');
    if (!std::exchange(in_word, !separates) && !separates) words.emplace_back();
    if (separates) continue;
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c == '\\' && quote != '\'' && i + 1 < text.size() ? text[++i] : c;
    }
  }
  if (quote != 0) throw Error(ErrorKind::usage, fmt::format("a quote is not closed in: {}", text));
  return words;
}

}  // namespace lmprep::cli
