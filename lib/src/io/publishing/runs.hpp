// The runs that write to one destination, and what the dead among them have left there.
#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "io/digest.hpp"

namespace lmprep {

/// A run's folder in the destination's `.lmprep` is named `staging@HOST@PID@RANDOM`.
inline constexpr std::string_view kStagingFolderPrefix = "staging@";

/// Where a run keeps its files.
struct RunPlace {
  /// For a new run of this process.
  static RunPlace make(const std::string& destination);

  std::string destination;
  std::string name;  ///< `HOST@PID@RANDOM`

  std::string folder() const;
  /// The run holds a lock on it for as long as it lives.
  std::string alive_file() const;
  /// It lies beside the folder, so that it can be the very last thing to go.
  std::string journal() const;
};

/// A file of a run that was killed after its last rename, and so never said that it had succeeded.
struct UnreportedFile {
  std::string journal;
  Digest digest;
};

struct OtherRuns {
  /// By the names that Staging has for them.
  std::map<std::string, UnreportedFile> unreported;
  /// Whether any still has a folder, and so may be alive.
  bool have_folders = false;
};

/// Takes back what killed runs have half published, and removes the folders of this host's dead runs. The
/// caller holds the destination's lock.
OtherRuns clean_up_after_others(const RunPlace& own, const std::stop_token& stop);

/// Whether that could find anything to do. It needs no lock, and no right to write.
bool may_need_clean_up(const std::string& destination);

/// Whether a run is publishing there, or was killed while it did.
bool has_journal(const std::string& destination);

}  // namespace lmprep
