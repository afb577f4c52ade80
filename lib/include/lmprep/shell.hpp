// For the commands that messages suggest, and for the scripts of a front end.
#pragma once

#include <string>
#include <string_view>

namespace lmprep {

/// `word` as one word for bash, which is also safe to show on a terminal.
std::string shell_quote(std::string_view word);

}  // namespace lmprep
