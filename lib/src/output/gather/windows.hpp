// The plan of a gather: which rows go where. It is made from the rows' sizes, and reads no ids.
//
// An *order* lists the picks to be written, which are rows or pieces, each any number of times. It is cut
// into *parts*, which become datasets, and those into *windows*. One worker writes a window from its start to
// its end, and knows from the plan where that is in each file. Windows depend on the memory, so no byte of
// the output may depend on them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "base/stop.hpp"
#include "output/gather/pieces.hpp"

namespace lmprep {

/// A number of rows with what they hold, or the place in the output that follows them.
struct RowAmount {
  std::uint64_t rows = 0;
  std::uint64_t sentences = 0;  ///< Of the first track.
  std::array<std::uint64_t, kMostTracks> tokens = {};
  /// What the metadata of all tracks takes in a bucket.
  std::uint64_t metadata_words = 0;

  std::uint64_t sentences_in(std::size_t track) const { return track == 0 ? sentences : rows; }
  RowAmount& operator+=(const RowAmount& more);
  RowAmount operator-(const RowAmount& less) const;
  bool operator==(const RowAmount&) const = default;
};

/// The sizes of all rows of a set, and of the pieces that were cut from them.
class RowSizes {
 public:
  /// `measures` is what measure() gave for each row.
  RowSizes(const RowForm& form, std::vector<std::uint32_t> measures);

  static std::size_t measures_for_row(const RowForm& form) {
    return form.tracks.size() + (form.keeps_sentences ? 1 : 0) + (form.has_metadata ? 1 : 0);
  }
  static void measure(const Row& row, const RowForm& form, std::vector<std::uint32_t>& measures);

  std::uint64_t rows() const { return measures_.size() / stride_; }
  RowPieces& pieces() { return pieces_; }
  const RowPieces& pieces() const { return pieces_; }
  RowAmount of(std::uint64_t pick) const;
  /// Of all tracks but the alignments.
  std::uint64_t text_tokens(std::uint64_t pick) const;

 private:
  std::size_t tracks_;
  std::size_t text_tracks_ = 0;
  bool has_sentences_;
  bool has_metadata_;
  std::size_t stride_;
  std::vector<std::uint32_t> measures_;
  RowPieces pieces_;
};

/// A pick on its way to a window, and its place among the window's rows.
struct RowUse {
  std::uint64_t pick = 0;
  std::uint32_t window = 0;
  std::uint32_t place = 0;
};

struct WindowRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Windows {
  /// Where each begins, and then where the last one ends.
  std::vector<RowAmount> starts = {RowAmount()};
  /// Each part's first window, and then the number of windows.
  std::vector<std::uint64_t> part_starts = {0};

  std::size_t count() const { return starts.size() - 1; }
  RowAmount amount(std::size_t window) const { return starts[window + 1] - starts[window]; }
  WindowRange of_part(std::size_t part) const { return {part_starts[part], part_starts[part + 1]}; }
  RowAmount amount(WindowRange range) const { return starts[range.end] - starts[range.begin]; }
};

/// What windows are cut from.
struct RowOrder {
  const RowForm& form;
  const RowSizes& sizes;
  /// Each unit's first row, and then the number of rows.
  std::span<const std::uint64_t> unit_starts;
  std::span<const std::uint64_t> picks;
  /// The position at which each part ends.
  std::span<const std::uint64_t> part_ends;
  std::stop_token stop = {};
};

/// For a loop over an order, which may have billions of picks: looks for a request to stop now and then.
inline void heed_stop(const std::stop_token& stop, std::uint64_t step) {
  if (step % 65536 == 0) throw_if_stopped(stop);
}

/// For an order that mostly ascends, and is gathered straight from the set. Windows end between units.
Windows cut_streamed_windows(const RowOrder& order);
/// For any order, which is gathered by way of buckets. A window's bucket takes at most `bucket_bytes`, or one
/// row.
Windows cut_bucket_windows(const RowOrder& order, std::uint64_t bucket_bytes);

/// The order turned inside out: ascending by row.
Buffer<RowUse> list_uses(const RowOrder& order, const Windows& windows);
/// Of such uses, the first of this row or of a later one.
const RowUse* first_use_from(std::span<const RowUse> uses, const RowPieces& pieces, std::uint64_t row);

/// What an origin takes in a bucket.
inline constexpr std::size_t kOriginWords = 4;
/// The row must have its tags if the form has metadata.
std::uint32_t metadata_words_of(const Row& row, const RowForm& form);
/// What a row takes in a bucket.
std::uint64_t bytes_in_bucket(const RowAmount& row, const RowForm& form);

}  // namespace lmprep
