#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "flags.hpp"

namespace lmprep::cli {

class Command {
 public:
  virtual ~Command() = default;
  /// The flags write into this object.
  virtual void declare(Flags& flags) = 0;
  /// Throws Error on failure.
  virtual void run() = 0;
};

struct CommandInfo {
  std::string_view name;  ///< One word, or two.
  std::string_view summary;
  std::string_view example;
  std::unique_ptr<Command> (*make)();
};

template <class Kind>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Kind>();
}

CommandInfo preprocess_command();
CommandInfo verify_command();
CommandInfo inspect_command();
CommandInfo decode_command();
CommandInfo merge_command();
CommandInfo dict_merge_command();
CommandInfo dict_convert_command();
CommandInfo bench_command();

}  // namespace lmprep::cli
