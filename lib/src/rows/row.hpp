#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "dataset/tags/row_tag.hpp"
#include "rows/row_set.hpp"

namespace lmprep {

/// Ids of one width, in memory that is aligned for it.
struct IdRun {
  const char* data = nullptr;
  std::size_t size = 0;
  std::size_t width = 4;

  std::string_view bytes() const { return {data, size * width}; }
  std::uint32_t operator[](std::size_t i) const {
    return width == 2 ? load<std::uint16_t>(data + 2 * i) : load<std::uint32_t>(data + 4 * i);
  }
  IdRun part(std::size_t first, std::size_t count) const { return {data + first * width, count, width}; }

  /// Calls `visit` with a span of the ids' own type.
  template <class Visit>
  auto visit(Visit visit) const {
    if (width == 2) return visit(std::span(reinterpret_cast<const std::uint16_t*>(data), size));
    return visit(std::span(reinterpret_cast<const std::uint32_t*>(data), size));
  }
};

/// A view of one row, in its set's form.
struct Row {
  struct Track {
    IdRun ids;
    /// A byte for each id, in the columns that the track has.
    ByColumn<const char*> columns = {};
    /// Null unless the reader was asked for tags.
    const RowTag* tag = nullptr;

    Track part(std::size_t first, std::size_t count) const {
      Track some{ids.part(first, count), columns, tag};
      for (const char*& values : some.columns.values) {
        if (values != nullptr) values += first;
      }
      return some;
    }
  };

  std::array<Track, kMostTracks> tracks = {};
  /// The sizes of the first track's sentences. The others have one each.
  std::span<const std::uint32_t> sentences = {};
};

inline bool has_delimiter(IdRun ids, std::optional<std::uint32_t> delimiter, bool leads) {
  return ids.size != 0 && delimiter == ids[leads ? 0 : ids.size - 1];
}

inline IdRun without_delimiter(IdRun ids, const RowForm& form) {
  if (!has_delimiter(ids, form.delimiter, form.delimiter_leads)) return ids;
  return ids.part(form.delimiter_leads ? 1 : 0, ids.size - 1);
}

/// Calls `visit` with the ids of each of a track's sentences, without the row's delimiter.
template <class Visit>
void for_each_sentence(const Row& row, std::size_t track, const RowForm& form, Visit visit) {
  const IdRun all = row.tracks[track].ids;
  const IdRun body = without_delimiter(all, form);
  if (track != 0 || row.sentences.size() < 2) return visit(body);
  const std::size_t skipped = body.data == all.data ? 0 : 1;
  std::size_t begin = 0;
  std::size_t sentence_end = 0;
  for (const std::uint32_t size : row.sentences) {
    sentence_end += size;
    const std::size_t end = std::min(std::max(sentence_end, skipped) - skipped, body.size);
    visit(body.part(begin, end - begin));
    begin = end;
  }
}

}  // namespace lmprep
