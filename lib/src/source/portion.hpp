// Reading one portion of a file, so that many jobs can share it.
#pragma once

#include "io/input.hpp"
#include "lmprep/text.hpp"
#include "text/encoding.hpp"

namespace lmprep {

/// The bytes of `text` that a portion's offsets stand for. Each offset moves on to just after an LF, so
/// neighbours meet exactly. `text` is a file without its byte-order mark.
FileRange lines_in(const FileRange& text, const Encoding& encoding, const Portion& portion,
                   const std::stop_token& stop);

/// Only the lines of a UTF-8 stream that a portion selects.
BufferedStream select_lines(BufferedStream text, const Portion& portion, LineEnds ends);

/// The number of lines that end in a UTF-8 stream.
std::uint64_t count_lines(BufferedStream text, LineEnds ends);

}  // namespace lmprep
