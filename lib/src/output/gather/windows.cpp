#include "output/gather/windows.hpp"

namespace lmprep {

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

RowMeasures::RowMeasures(const RowForm& form)
    : form_(form),
      tracks_(form.tracks.size()),
      count_(tracks_ + (form.keeps_sentences ? 1 : 0) + (form.has_metadata ? 1 : 0)),
      has_two_sides_(tracks_ > 1 && !form.tracks[1].holds_alignments) {}

void RowMeasures::append(const Row& row, std::vector<std::uint32_t>& measures) const {
  for (std::size_t track = 0; track < tracks_; ++track)
    measures.push_back(static_cast<std::uint32_t>(row.tracks[track].ids.size));
  if (form_.keeps_sentences) measures.push_back(static_cast<std::uint32_t>(row.sentences.size()));
  if (form_.has_metadata) measures.push_back(metadata_words_of(row, form_));
}

void RowMeasures::cut(std::uint32_t* measures, const RowPiece& piece) const {
  measures[0] = piece.tokens();
  if (form_.keeps_sentences) measures[tracks_] = piece.sentences;
}

std::uint32_t metadata_words_of(const Row& row, const RowForm& form) {
  std::size_t words = 0;
  for (std::size_t track = 0; form.has_metadata && track < form.tracks.size(); ++track)
    words += 1 + divide_up(row.tracks[track].tag->metadata.size(), 4);
  return static_cast<std::uint32_t>(words);
}

// buckets.cpp has the layout.
std::uint64_t bytes_in_bucket(const RowAmount& row, const RowForm& form) {
  std::uint64_t words = 1 + (1 + kOriginWords) * form.tracks.size() + row.metadata_words;
  if (form.keeps_sentences) words += row.sentences == 1 ? 1 : 1 + row.sentences;
  for (std::size_t track = 0; track < form.tracks.size(); ++track)
    words += divide_up(row.tokens[track] * form.tracks[track].token_bytes(), 4);
  return 4 * words;
}

}  // namespace lmprep
