#include "run/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/bytes.hpp"
#include "base/strings.hpp"
#include "io/path.hpp"
#include "lmprep/job.hpp"

namespace lmprep {
namespace {

/// A field of a file's first line, unless it is missing, "max" or -1.
std::optional<std::uint64_t> number_in(const std::string& path, std::size_t field = 0) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> fields = split_at(line, ' ');
  return field < fields.size() ? parse_decimal<std::uint64_t>(fields[field]) : std::nullopt;
}

template <class T>
void tighten(std::optional<T>& limit, std::optional<T> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<int> cpus_of(std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
  if (!quota || period.value_or(0) == 0) return std::nullopt;
  return static_cast<int>(std::clamp<std::uint64_t>(divide_up(*quota, *period), 1, INT32_MAX));
}

void read_limits(const std::string& folder, CgroupLimits& limits) {
  tighten(limits.cpus, cpus_of(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1)));
  tighten(limits.cpus,
          cpus_of(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us")));
  tighten(limits.memory_bytes, number_in(folder + "/memory.max"));
  tighten(limits.memory_bytes, number_in(folder + "/memory.limit_in_bytes"));
}

int cpus_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};  // room for 8,192 CPUs
  return ::sched_getaffinity(0, sizeof mask, mask.data()) == 0 ? CPU_COUNT_S(sizeof mask, mask.data()) : 1;
}

}  // namespace

CgroupLimits cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = split_at(line, ':');  // NUMBER:CONTROLLERS:PATH
    if (fields.size() < 3) continue;
    const std::vector<std::string> controllers = split_at(fields[1], ',');
    if (!fields[1].empty() &&
        std::ranges::count(controllers, "cpu") + std::ranges::count(controllers, "memory") == 0)
      continue;
    const std::string mount = join_path(root + "/sys/fs/cgroup", fields[1]);
    // In a container the path may not exist, and the mount itself is the group.
    for (std::string path = line.substr(fields[0].size() + fields[1].size() + 2);;
         path = directory_of(path)) {
      read_limits(mount + path, limits);
      if (path.size() <= 1) break;
    }
  }
  return limits;
}

std::optional<std::uint64_t> address_space_left() {
  std::optional<std::uint64_t> left;
  // The fields of statm that the two limits count.
  for (const auto& [resource, field] : {std::pair(RLIMIT_AS, 0U), std::pair(RLIMIT_DATA, 5U)}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const std::uint64_t used =
        number_in("/proc/self/statm", field).value_or(0) * static_cast<std::uint64_t>(::getpagesize());
    tighten(left, {limit.rlim_cur - std::min<std::uint64_t>(limit.rlim_cur, used)});
  }
  return left;
}

std::uint64_t physical_memory() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(::getpagesize());
}

std::uint64_t open_file_limit() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
}

int available_cpus() { return std::min(cpus_in_affinity_mask(), cgroup_limits().cpus.value_or(INT32_MAX)); }

}  // namespace lmprep
