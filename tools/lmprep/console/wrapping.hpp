// Text that is fitted to a terminal's width. All of it is the tool's own, so a byte is a column.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lmprep::cli {

/// $COLUMNS, or else the width of the terminal, or else 80.
std::size_t terminal_columns();

/// `start` and then `text` as whole lines, with `indent` spaces before each but the first.
std::string wrapped(std::string_view start, std::string_view text, std::size_t indent);
/// The same for a command, which a shell still reads as one.
std::string wrapped_command(std::string_view start, std::string_view command, std::size_t indent);

}  // namespace lmprep::cli
