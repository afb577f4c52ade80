// What the process may use of the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lmprep {

struct CgroupLimits {
  std::optional<int> cpus;
  std::optional<std::uint64_t> memory_bytes;
};

/// The tightest limits on the way from this process's cgroup to the top, in version 1 or 2.
/// Tests give a `root` of their own.
CgroupLimits cgroup_limits(const std::string& root = "");

/// What `ulimit -v` and `ulimit -d` leave, if either is set.
std::optional<std::uint64_t> address_space_left();

std::uint64_t physical_memory();

/// The soft limit on open files.
std::uint64_t open_file_limit();

}  // namespace lmprep
