#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lmprep {

/// For a file that people mistake for text: what it is, and what to do. `head` is its first KiB.
std::optional<std::string> describe_non_text(std::string_view head, std::string_view name);

}  // namespace lmprep
