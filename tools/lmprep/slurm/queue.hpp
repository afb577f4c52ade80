// Asking Slurm about jobs, and cancelling them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lmprep::cli {

struct SlurmJob {
  std::string id;
  std::string cluster;  ///< Empty for the local one.

  bool operator==(const SlurmJob&) const = default;
};

void cancel_jobs(const std::vector<SlurmJob>& jobs);

/// Throws if jobs of these names are still at work, on the local cluster or on `clusters`. Those that merely
/// wait for a stage that will never end are cancelled.
void refuse_live_jobs(const std::vector<std::string>& names, const std::string& clusters);

/// Whether no other job may use the job's nodes. Nothing if Slurm does not answer.
std::optional<bool> is_exclusive_job(const std::string& id);

}  // namespace lmprep::cli
