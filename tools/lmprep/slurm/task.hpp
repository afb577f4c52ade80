// What the tool does when it finds itself a task of a Slurm job. Outside one, these do nothing.
#pragma once

#include <string>

#include "lmprep/job.hpp"

namespace lmprep::cli {

/// How this process behaves, whatever its job.
struct TaskFlags {
  bool quiet = false;
  bool keep_affinity = false;
};

/// Takes the whole node if that is plainly what was meant, and sizes buffers to the job's memory.
/// Call it before oneTBB is used, which reads the CPU mask once.
void fit_to_allocation(const TaskFlags& flags, Resources& resources);

/// Throws if other tasks of this step run this very command into `destination`. One of them says so.
void refuse_identical_tasks(const std::string& destination);

}  // namespace lmprep::cli
