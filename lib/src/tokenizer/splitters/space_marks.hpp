// SentencePiece and its descendants write a mark for each blank, and cut before it. A text has a blank every
// few bytes, so both are done in bulk.
#pragma once

#include "tokenizer/splitters/byte_search.hpp"
#include "tokenizer/token_list.hpp"

namespace lmprep {

enum class BlankRuns { kept, thinned };

/// Appends `text`, which lies in a Buffer, with kSpaceMark for each blank or for each run of them.
void append_with_marks(std::string_view text, BlankRuns runs, Appender& out, const EncoderOptions& options);

/// Starts a piece at each kSpaceMark, unless the byte before it is one of `joined`.
void cut_before_marks(const MarkedText& text, const ByteSet& joined, PieceStarts& starts,
                      const EncoderOptions& options);

}  // namespace lmprep
