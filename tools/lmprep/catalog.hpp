// All commands with their flags, for texts that describe the whole tool.
#pragma once

#include <vector>

#include "command.hpp"

namespace lmprep::cli {

/// The flags that the command's help shows. They only describe: they cannot be set.
inline std::vector<Flag> visible_flags(const CommandInfo& info) {
  Flags flags;
  const auto command = info.make();
  command->declare(flags);
  std::vector<Flag> visible = flags.all();
  std::erase_if(visible, [](const Flag& flag) { return flag.group.empty(); });
  for (Flag& flag : visible) flag.set = nullptr;
  const std::string group = visible.empty() ? "Options" : visible.back().group;
  visible.push_back({"--config", "FILE", "Read further flags from this TOML file", group});
  return visible;
}

inline bool is_named(const Flag& flag) { return flag.names.starts_with('-'); }

}  // namespace lmprep::cli
