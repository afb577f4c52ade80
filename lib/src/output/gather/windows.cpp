#include "output/gather/windows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lmprep {
namespace {

/// A streamed window needs little memory whatever its size. This keeps the workers evenly loaded.
constexpr std::uint64_t kStreamedWindowBytes = 4 * kMiB;
constexpr std::size_t kMostUnitsInWindow = 8;

/// `is_full(pick, bytes)` is asked before each pick, with the bytes of the window so far.
template <class IsFull>
Windows cut_windows(const RowOrder& order, IsFull is_full) {
  Windows windows;
  RowAmount place;
  for (const std::uint64_t part_end : order.part_ends) {
    std::uint64_t bytes = 0;
    while (place.rows < part_end) {
      heed_stop(order.stop, place.rows);
      const std::uint64_t pick = order.picks[place.rows];
      const RowAmount own = order.sizes.of(pick);
      const std::uint64_t own_bytes = bytes_in_bucket(own, order.form);
      if (is_full(pick, bytes + own_bytes) && bytes != 0) {
        windows.starts.push_back(place);
        bytes = 0;
      }
      place += own;
      bytes += own_bytes;
    }
    if (bytes != 0) windows.starts.push_back(place);
    windows.part_starts.push_back(windows.count());
  }
  return windows;
}

}  // namespace

RowAmount& RowAmount::operator+=(const RowAmount& more) {
  rows += more.rows;
  sentences += more.sentences;
  metadata_words += more.metadata_words;
  for (std::size_t track = 0; track < kMostTracks; ++track) tokens[track] += more.tokens[track];
  return *this;
}

RowAmount RowAmount::operator-(const RowAmount& less) const {
  RowAmount rest{rows - less.rows, sentences - less.sentences, {}, metadata_words - less.metadata_words};
  for (std::size_t track = 0; track < kMostTracks; ++track)
    rest.tokens[track] = tokens[track] - less.tokens[track];
  return rest;
}

RowSizes::RowSizes(const RowForm& form, std::vector<std::uint32_t> measures)
    : tracks_(form.tracks.size()),
      has_sentences_(form.keeps_sentences),
      has_metadata_(form.has_metadata),
      stride_(measures_for_row(form)),
      measures_(std::move(measures)) {
  for (const TrackForm& track : form.tracks) text_tracks_ += track.holds_alignments ? 0 : 1;
}

void RowSizes::measure(const Row& row, const RowForm& form, std::vector<std::uint32_t>& measures) {
  for (std::size_t track = 0; track < form.tracks.size(); ++track)
    measures.push_back(static_cast<std::uint32_t>(row.tracks[track].ids.size));
  if (form.keeps_sentences) measures.push_back(static_cast<std::uint32_t>(row.sentences.size()));
  if (form.has_metadata) measures.push_back(metadata_words_of(row, form));
}

RowAmount RowSizes::of(std::uint64_t pick) const {
  const std::uint32_t* measures = &measures_[pieces_.row_of(pick) * stride_];
  RowAmount amount{.rows = 1, .sentences = has_sentences_ ? measures[tracks_] : 1};
  if (has_metadata_) amount.metadata_words = measures[stride_ - 1];
  for (std::size_t track = 0; track < tracks_; ++track) amount.tokens[track] = measures[track];
  if (!is_piece(pick)) return amount;
  amount.tokens[0] = pieces_[pick].tokens();
  if (has_sentences_) amount.sentences = pieces_[pick].sentences;
  return amount;
}

std::uint64_t RowSizes::text_tokens(std::uint64_t pick) const {
  if (is_piece(pick)) return pieces_[pick].tokens();
  const std::uint32_t* measures = &measures_[pick * stride_];
  return std::accumulate(measures, measures + text_tracks_, std::uint64_t{0});
}

Windows cut_streamed_windows(const RowOrder& order) {
  std::uint64_t next_row = 0;
  std::uint64_t unit_end = 0;
  std::size_t units = 0;
  return cut_windows(order, [&](std::uint64_t pick, std::uint64_t bytes) {
    const std::uint64_t row = order.sizes.pieces().row_of(pick);
    const bool is_same_reading = next_row <= row && row < unit_end;
    next_row = is_piece(pick) ? row : row + 1;
    if (is_same_reading) return false;
    unit_end = *std::ranges::upper_bound(order.unit_starts, row);
    if (++units <= kMostUnitsInWindow && bytes < kStreamedWindowBytes) return false;
    units = 1;
    return true;
  });
}

Windows cut_bucket_windows(const RowOrder& order, std::uint64_t bucket_bytes) {
  return cut_windows(order,
                     [&](std::uint64_t /*pick*/, std::uint64_t bytes) { return bytes > bucket_bytes; });
}

// A counting sort.
Buffer<RowUse> list_uses(const RowOrder& order, const Windows& windows) {
  const RowPieces& pieces = order.sizes.pieces();
  std::vector<std::uint64_t> next_use(order.sizes.rows());
  for (std::size_t i = 0; i < order.picks.size(); ++i) {
    heed_stop(order.stop, i);
    ++next_use[pieces.row_of(order.picks[i])];
  }
  std::exclusive_scan(next_use.begin(), next_use.end(), next_use.begin(), std::uint64_t{0});
  Buffer<RowUse> uses(order.picks.size());
  for (std::uint32_t window = 0; window < windows.count(); ++window) {
    const auto picks = order.picks.subspan(windows.starts[window].rows, windows.amount(window).rows);
    for (std::uint32_t place = 0; place < picks.size(); ++place) {
      heed_stop(order.stop, place);
      uses[next_use[pieces.row_of(picks[place])]++] = {picks[place], window, place};
    }
  }
  return uses;
}

const RowUse* first_use_from(std::span<const RowUse> uses, const RowPieces& pieces, std::uint64_t row) {
  const auto row_of = [&](const RowUse& use) { return pieces.row_of(use.pick); };
  return std::to_address(std::ranges::lower_bound(uses, row, {}, row_of));
}

// buckets.cpp has the layout.
std::uint32_t metadata_words_of(const Row& row, const RowForm& form) {
  std::size_t words = 0;
  for (std::size_t track = 0; form.has_metadata && track < form.tracks.size(); ++track)
    words += 1 + divide_up(row.tracks[track].tag->metadata.size(), 4);
  return static_cast<std::uint32_t>(words);
}

std::uint64_t bytes_in_bucket(const RowAmount& row, const RowForm& form) {
  std::uint64_t words = 1 + (1 + kOriginWords) * form.tracks.size() + row.metadata_words;
  if (form.keeps_sentences) words += row.sentences == 1 ? 1 : 1 + row.sentences;
  for (std::size_t track = 0; track < form.tracks.size(); ++track)
    words += divide_up(row.tokens[track] * form.tracks[track].token_bytes(), 4);
  return 4 * words;
}

}  // namespace lmprep
