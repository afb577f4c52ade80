// Keeping an added token's string as text, in a text whose other tokens are to be found.
//
// A break is put between the string's characters. The encoder then does not find the token, and removes the
// breaks before it splits the text. A break is the noncharacter U+FDD0, which is valid UTF-8 and so passes
// through normalizers. The text's own U+FDD0 is doubled.
#pragma once

#include <string>
#include <string_view>

#include "text/marked_text.hpp"

namespace lmprep {

/// Appends `text` so that its tokens are found as usual.
void append_unbroken(std::string_view text, std::string& out);
/// Appends `text` so that no token of several characters is found in it.
void append_broken(std::string_view text, std::string& out);
/// Undoes both.
void drop_breaks(MarkedText& texts);

}  // namespace lmprep
