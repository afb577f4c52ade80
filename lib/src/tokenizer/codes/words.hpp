// subword-nmt's words: only U+0020 and line ends part them. A tab or a no-break space is a letter.
#pragma once

#include <string_view>

#include "base/kernel.hpp"
#include "text/marked_text.hpp"
#include "tokenizer/splitters/piece_starts.hpp"

namespace lmprep {

inline constexpr std::string_view kCodesSeparators = " \r\n";
/// What codes append to a word's last symbol.
inline constexpr std::string_view kEndOfWord = "</w>";
/// What each unit of a word but its last ends in.
inline constexpr std::string_view kUnitMark = "@@";

/// Makes a piece of each mark, and of each word with the one separator before it. A piece may lack either.
void cut_before_separators(Kernel kernel, const MarkedText& text, PieceStarts& starts);

}  // namespace lmprep
