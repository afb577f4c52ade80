#pragma once

#include <string_view>
#include <vector>

#include "text/where/condition.hpp"

namespace lmprep {

/// Reads the grammar at the top of condition.hpp.
std::vector<Comparison> parse_comparisons(std::string_view text);

}  // namespace lmprep
