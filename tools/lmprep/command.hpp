#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flags.hpp"
#include "lmprep/shards.hpp"

namespace lmprep::cli {

class Command {
 public:
  virtual ~Command() = default;
  /// The flags write into this object.
  virtual void declare(Flags& flags) = 0;
  /// Throws Error on failure.
  virtual void run() = 0;
};

/// A command that `lmprep cluster` can run in stages.
class ShardableCommand : public Command {
 public:
  virtual std::string destination() const = 0;
  virtual bool quiet() const = 0;
  virtual ShardStatus plan(const Sharding& sharding, const ShardPlanning& planning) = 0;
  /// The task that finishes the job reports as run() does.
  virtual void run_task(const Sharding& sharding, const StageTask& task) = 0;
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
CommandInfo tokenize_command();
CommandInfo verify_command();
CommandInfo inspect_command();
CommandInfo decode_command();
CommandInfo merge_command();
CommandInfo dict_merge_command();
CommandInfo dict_convert_command();
CommandInfo cluster_command();
CommandInfo cluster_status_command();
CommandInfo bench_command();
CommandInfo manual_command();
CommandInfo completion_command();

/// The first is the default.
std::vector<CommandInfo> all_commands();

/// Ends the tool with this status and no message, because another process gives it.
struct SilentExit {
  int status;
};

}  // namespace lmprep::cli
