// The flags that a user passes on to sbatch, and what they mean for lmprep's chain of jobs.
#pragma once

#include <string>
#include <vector>

namespace lmprep::cli {

struct SbatchFlags {
  /// For sbatch. They lack --quiet, which would hide the job's id.
  std::vector<std::string> words;
  /// From -M.
  std::string clusters;
  /// If not, each task gets a whole node.
  bool chooses_cpus = false;
};

/// Reads `text` as the shell and sbatch would, with bundled and shortened flags. Throws for a flag that
/// lmprep sets itself.
SbatchFlags parse_sbatch_flags(const std::string& text);

/// Where sbatch would submit, and so where squeue must look. Empty means the local cluster.
std::string clusters_meant_by(const SbatchFlags& flags);

}  // namespace lmprep::cli
