#pragma once

#include <functional>
#include <string>
#include <vector>

namespace lmprep::cli {

struct ChildOptions {
  /// Its standard input.
  std::string input = {};
  /// If set, gets each line of its standard output as it comes.
  std::function<void(const std::string&)> on_line = {};
  /// Variables that it does not inherit.
  std::vector<const char*> unset = {};
  /// Whether `on_line` gets its standard error too, which the user then does not see.
  bool takes_errors = false;
};

/// Runs a program from the PATH, without a shell, and returns whether it succeeded. It ends with the tool.
bool run_child(const std::vector<std::string>& command, const ChildOptions& options = {});

/// `word` as one word for bash, which is also safe to show on a terminal.
std::string shell_quote(const std::string& word);
std::string shell_join(const std::vector<std::string>& words);
/// Splits at spaces, honouring quotes and backslashes. Nothing is expanded.
std::vector<std::string> shell_split(const std::string& text);

}  // namespace lmprep::cli
