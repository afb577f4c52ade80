#include "slurm/environment.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace lmprep::cli {
namespace {

/// Slurm numbers its batch, extern and interactive pseudo-steps from here on.
constexpr std::uint64_t kFirstPseudoStep = 0xFFFFFFF0;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t value = 0;
  return std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{}
             ? std::optional(value)
             : std::nullopt;
}

std::optional<std::uint64_t> number(const char* name) { return leading_number(variable(name)); }

/// `48(x2),24` is 48, 48 and 24.
std::vector<std::uint64_t> counts_by_node(std::string_view list) {
  constexpr std::uint64_t kMostNodes = 1 << 20;
  std::vector<std::uint64_t> counts;
  while (const auto count = leading_number(list)) {
    const std::string_view item = list.substr(0, list.find(','));
    const std::size_t times = item.find("(x");
    const std::uint64_t nodes =
        times == std::string_view::npos ? 1 : leading_number(item.substr(times + 2)).value_or(1);
    counts.insert(counts.end(), std::min(nodes, kMostNodes), *count);
    list.remove_prefix(std::min(item.size() + 1, list.size()));
  }
  return counts;
}

// srun sets neither variable, but always the limit, which Linux itself ignores.
std::optional<std::uint64_t> allotted_memory() {
  constexpr std::uint64_t kMebibyte = 1 << 20;
  rlimit limit{};
  const std::array sizes = {
      ::getrlimit(RLIMIT_RSS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? std::uint64_t{limit.rlim_cur}
                                                                              : 0,
      number("SLURM_MEM_PER_NODE").value_or(0) * kMebibyte,
      number("SLURM_MEM_PER_CPU").value_or(0) * number("SLURM_CPUS_ON_NODE").value_or(0) * kMebibyte};
  std::optional<std::uint64_t> least;
  for (const std::uint64_t size : sizes) {
    if (size != 0) least = std::min(size, least.value_or(size));
  }
  return least;
}

}  // namespace

std::optional<SlurmEnvironment> slurm_environment() {
  const auto job = number("SLURM_JOB_ID");
  if (!job) return std::nullopt;
  SlurmEnvironment slurm{.job = std::to_string(*job),
                         .restarts = number("SLURM_RESTART_COUNT").value_or(0),
                         .cpus_per_task = number("SLURM_CPUS_PER_TASK"),
                         .cpus_by_node = counts_by_node(variable("SLURM_JOB_CPUS_PER_NODE")),
                         .memory_bytes = allotted_memory()};
  if (const auto step = number("SLURM_STEP_ID"); step && *step < kFirstPseudoStep) {
    slurm.step = step;
    slurm.step_tasks = number("SLURM_STEP_NUM_TASKS").value_or(1);
    slurm.task = number("SLURM_PROCID").value_or(0);
    for (const std::uint64_t tasks : counts_by_node(variable("SLURM_STEP_TASKS_PER_NODE")))
      slurm.most_tasks_on_a_node = std::max(slurm.most_tasks_on_a_node, tasks);
  }
  return slurm;
}

std::string describe_runner() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const auto slurm = slurm_environment();
  if (!slurm) return fmt::format("process {} on {}", ::getpid(), host.data());
  std::string job = slurm->job;
  if (const auto index = number("SLURM_ARRAY_TASK_ID"))
    job = fmt::format("{}_{}", variable("SLURM_ARRAY_JOB_ID"), *index);
  if (slurm->step) job += fmt::format(".{}", *slurm->step);
  const std::string_view node = variable("SLURMD_NODENAME");
  return fmt::format("job {} on {}", job, node.empty() ? host.data() : node);
}

}  // namespace lmprep::cli
