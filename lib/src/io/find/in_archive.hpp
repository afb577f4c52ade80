#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/find/glob.hpp"
#include "io/input.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

/// A path that leads into an archive.
struct PathInArchive {
  InputFile outer;  ///< The archive, as a file without a member.
  std::string inner;

  /// The member of this very name. Throws if it cannot be read.
  std::optional<InputFile> file() const;
  /// What the names of the members in such a folder start with.
  std::string as_folder() const;
  bool is_folder() const;
  /// Suggests the members with the nearest names.
  Error missing_error() const;
};

/// The members whose names start with `folder`, and go on with a match. Throws if a folder matches.
std::vector<InputFile> match_in_archive(const InputFile& outer, const std::string& folder, const Glob& glob);

}  // namespace lmprep
