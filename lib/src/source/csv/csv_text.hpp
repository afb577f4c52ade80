// A CSV or a TSV, opened as a table whose columns are all strings.
#pragma once

#include "source/text_file.hpp"

namespace lmprep {

/// `text` is all of the file as UTF-8, and `encoding` says what it was before. Claiming a chunk only finds
/// where its rows end. Loading parses them, and so is parallel.
TextFile open_csv_text(BufferedStream text, const Encoding& encoding, const InputFile& file,
                       const ReadOptions& options, std::size_t chunk_bytes);

}  // namespace lmprep
