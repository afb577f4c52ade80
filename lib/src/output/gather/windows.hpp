// The plan of a gather: which rows go where. It is made from the rows' sizes, and reads no ids.
//
// An *order* lists the picks to be written, which are rows or pieces, each any number of times. It is cut
// into *parts*, which become datasets, and those into *windows*. One worker writes a window from its start to
// its end, and knows from the plan where that is in each file. Windows depend on the memory, so no byte of
// the output may depend on them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "output/gather/picks.hpp"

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

/// A row's amount in as few numbers of 32 bits as its form needs, its *measures*.
class RowMeasures {
 public:
  static constexpr std::size_t kMost = kMostTracks + 2;

  explicit RowMeasures(const RowForm& form);

  std::size_t count() const { return count_; }
  void append(const Row& row, std::vector<std::uint32_t>& measures) const;
  /// Turns a row's measures into those of its piece.
  void cut(std::uint32_t* measures, const RowPiece& piece) const;

  RowAmount amount_of(const std::uint32_t* measures) const {
    RowAmount amount{.rows = 1, .sentences = form_.keeps_sentences ? measures[tracks_] : 1};
    for (std::size_t track = 0; track < tracks_; ++track) amount.tokens[track] = measures[track];
    if (form_.has_metadata) amount.metadata_words = measures[count_ - 1];
    return amount;
  }
  /// Of all tracks but the alignments. Two sides fit, since each has less than 2^31.
  std::uint32_t text_tokens_of(const std::uint32_t* measures) const {
    return measures[0] + (has_two_sides_ ? measures[1] : 0);
  }

 private:
  const RowForm& form_;
  std::size_t tracks_;
  std::size_t count_;
  bool has_two_sides_;
};

/// Where each window of a part begins, and then where the last one ends.
using WindowStarts = std::vector<RowAmount>;

/// What a track's origin takes in a bucket.
inline constexpr std::size_t kOriginWords = 4;
/// The row must have its tags if the form has metadata.
std::uint32_t metadata_words_of(const Row& row, const RowForm& form);
/// What a row takes in a bucket.
std::uint64_t bytes_in_bucket(const RowAmount& row, const RowForm& form);

}  // namespace lmprep
