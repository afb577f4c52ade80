// The one rule by which a file's name decides how it is read.
#pragma once

#include <string_view>

#include "lmprep/text.hpp"

namespace lmprep {

/// What a name says, in any letter case and under a codec's suffix. `automatic` if it says nothing.
InputFormat format_by_name(std::string_view path);

inline bool is_json(InputFormat format) {
  return format == InputFormat::jsonl || format == InputFormat::json;
}
inline bool has_cells(InputFormat format) { return format == InputFormat::csv || format == InputFormat::tsv; }
/// Whether its records have keys or columns.
inline bool has_records(InputFormat format) { return is_json(format) || has_cells(format); }

/// How a job finds the format of each file that is not Parquet or Arrow.
struct FormatChoice {
  InputFormat given = InputFormat::lines;  ///< By --input-format.
  InputFormat fallback = InputFormat::lines;

  /// Never `automatic`.
  InputFormat of(std::string_view path) const;
};

}  // namespace lmprep
