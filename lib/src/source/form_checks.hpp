// Whether a file's start fits the format in which it is about to be read.
#pragma once

#include <string>
#include <string_view>

#include "source/read_options.hpp"

namespace lmprep {

/// Throws, with the flag that would read the file, if `head` shows another format. It returns a warning if
/// that is only likely. `head` is UTF-8.
std::string check_form(std::string_view head, const std::string& name, const ReadOptions& options);

}  // namespace lmprep
