// How jobs read text.
#pragma once

#include <cstdint>
#include <string>

namespace lmprep {

/// Of the files that are not Parquet or Arrow, which are recognised by their content.
enum class InputFormat {
  automatic,  ///< By each file's name.
  jsonl,
  json,  ///< An array of records, or JSON Lines.
  csv,
  tsv,
  lines,
  text,  ///< A file is one document, with its line ends.
};
enum class LineEnds { any, lf };
enum class Normalization { none, nfc, nfd, nfkc, nfkd };
enum class Segmentation { spaces, words };
enum class InvalidText { strict, replace, skip };

/// How an input's bytes become lines and words.
struct TextOptions {
  /// An ICU converter's name. Empty means UTF-8. A byte-order mark wins over either.
  std::string encoding;
  InvalidText errors = InvalidText::strict;
  /// `any` ends lines at LF, CRLF and a lone CR, as fairseq does. `lf` reads CR as a space.
  LineEnds line_ends = LineEnds::any;
  Normalization normalize = Normalization::none;
  bool lowercase = false;
  Segmentation segment = Segmentation::spaces;
};

/// The records that met the condition of `where`, and those that failed it.
struct WhereCounts {
  std::uint64_t kept = 0;
  std::uint64_t dropped = 0;
};

}  // namespace lmprep
