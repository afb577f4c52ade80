#pragma once

#include <string>

namespace lmprep {

/// For a path that was not found: throws if it is a URL, with the command that pipes its content in.
void refuse_url(const std::string& path);

}  // namespace lmprep
