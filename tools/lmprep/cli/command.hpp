// A command is one file in commands/, which defines a Command and a Registration for it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/options.hpp"

namespace lmprep::cli {

class Command {
 public:
  virtual ~Command() = default;
  /// The flags write into this object.
  virtual void declare(OptionList& flags) = 0;
  /// Throws Error on failure.
  virtual void run() = 0;
};

/// The headings of `lmprep --help`, in order.
enum class Purpose { make_data, make_vocabulary, use_data, use_machines, learn_tool };

struct CommandInfo {
  std::string_view name;  ///< One word, or two.
  Purpose purpose;
  std::string_view summary;
  std::string_view example;
  std::unique_ptr<Command> (*make)() = nullptr;
};

void add_command(const CommandInfo& info);

/// Adds a command to the tool before main() begins.
template <class Kind>
struct Registration {
  explicit Registration(CommandInfo info) {
    info.make = []() -> std::unique_ptr<Command> { return std::make_unique<Kind>(); };
    add_command(info);
  }
};

/// By purpose, and then by name.
const std::vector<CommandInfo>& all_commands();
/// Null if there is none.
const CommandInfo* find_command(std::string_view name);
const CommandInfo& default_command();

/// A command together with the flags that write into it.
struct DeclaredCommand {
  explicit DeclaredCommand(const CommandInfo& about);

  CommandInfo info;
  std::unique_ptr<Command> command;
  OptionList flags;
};

/// For every command that reports.
void declare_json_flag(OptionList& flags, bool& wants_json);

/// Declares that the arguments from the first of `commands` on are that command's. They go to `words`.
void declare_nested_command(OptionList& flags, const Option::Words& commands, Option::Words& words,
                            std::string help);
inline bool is_nested_command(const Option& flag) { return flag.is_list && !flag.choices.empty(); }

}  // namespace lmprep::cli
