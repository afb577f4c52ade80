#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lmprep::markdown {

/// Shows any bytes as they are, so that none of them becomes markup, HTML or a new line.
std::string code(std::string_view text);

using Cells = std::vector<std::string>;

/// The first row is the heading, and an empty line follows the last. Nothing if there is only the heading.
std::string table(const std::vector<Cells>& rows);

}  // namespace lmprep::markdown
