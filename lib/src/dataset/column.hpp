// A column is a file beside a dataset's ids that holds one byte for each of them, with no header. It shares
// their index, so whatever checks, cuts or moves ids does the same to each column at the same positions, and
// need not know what the bytes mean.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lmprep {

enum class Column {
  mask,  ///< 1 for a token that is trained on, and else 0.
};

inline constexpr std::array kColumns = {Column::mask};

/// Those that a dataset has, in the order of kColumns.
using Columns = std::vector<Column>;

/// A value for each of kColumns.
template <class T>
struct ByColumn {
  std::array<T, kColumns.size()> values = {};

  constexpr T& operator[](Column column) { return values[static_cast<std::size_t>(column)]; }
  constexpr const T& operator[](Column column) const { return values[static_cast<std::size_t>(column)]; }
};

struct ColumnTraits {
  /// For messages.
  std::string_view title;
  /// Of its file, unless a format's own tool has another.
  std::string_view suffix;
  std::uint8_t largest_value = 0;
};

inline constexpr ByColumn<ColumnTraits> kColumnTraits = {{
    ColumnTraits{.title = "loss mask", .suffix = ".mask", .largest_value = 1},
}};

/// The column's file beside a dataset that is being built, whatever its format will call it.
inline std::string column_name(const std::string& stem, Column column) {
  return stem + std::string(kColumnTraits[column].suffix);
}

/// What a table has in place of a loss mask: each id again, or this for one that is not trained on.
inline constexpr std::int32_t kIgnoredLabel = -100;

inline constexpr ByColumn<std::string_view> kUsualColumnSuffixes = {{kColumnTraits[Column::mask].suffix}};

}  // namespace lmprep
