#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lmprep/shell.hpp"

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

/// Quotes each word.
std::string shell_join(const std::vector<std::string>& words);
/// Splits at spaces, honouring quotes and backslashes. Nothing is expanded.
std::vector<std::string> shell_split(const std::string& text);

}  // namespace lmprep::cli
