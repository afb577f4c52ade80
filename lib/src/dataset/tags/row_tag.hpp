// A tag is what a row carries besides its tokens: its origin and its metadata.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lmprep {

/// Of a row for which no keys were kept.
inline constexpr std::string_view kNoMetadata = "{}";

/// A view of one row's tag.
struct RowTag {
  /// The input file. For a row whose origin was not recorded, the dataset that held it.
  std::string_view file = {};
  /// The line, the record or the row there, from 1.
  std::uint64_t line = 0;
  /// A JSON object in UTF-8, on one line.
  std::string_view metadata = kNoMetadata;
  /// Stands for `file` while a job moves the row. See RowSet::input_file_name().
  std::uint64_t file_number = 0;

  /// `FILE:LINE`.
  std::string origin() const;
};

/// Appends `"origin": "FILE:LINE", "metadata": {...}`, for a caller who writes the rest of the object.
void append_json_members(const RowTag& tag, std::string& out);

}  // namespace lmprep
