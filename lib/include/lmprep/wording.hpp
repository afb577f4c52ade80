// Counts as messages and summaries spell them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lmprep {

/// "103,227,021"
std::string format_count(std::uint64_t count);

/// "1 file", "1,024 files". `several` is for words that do not just take an `s`, as in "rows have".
std::string counted(std::uint64_t count, std::string_view one, std::string_view several = {});

}  // namespace lmprep
