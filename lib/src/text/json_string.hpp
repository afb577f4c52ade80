// Strings in JSON that is written without a tree. nlohmann's writer would refuse bytes that are not UTF-8,
// and spells a tab otherwise than `decode` does.
#pragma once

#include <string>
#include <string_view>

namespace lmprep {

/// Without quotes. Bytes that are not UTF-8 pass as they are.
void append_json_characters(std::string_view text, std::string& out);

/// The same in quotes.
void append_json_string(std::string_view text, std::string& out);

}  // namespace lmprep
