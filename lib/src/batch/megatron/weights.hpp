// Megatron's arithmetic on weights: a blend's, the split's, and the order in which a blend picks its
// datasets. Every rounding here is Megatron's, since one other bit can change every sample after it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lmprep/dataset.hpp"
#include "lmprep/token_loader.hpp"

namespace lmprep::megatron {

/// Each value over the sum, as NumPy adds it up.
std::vector<double> normalized(std::span<const double> values);

/// Where one part of a split lies in each dataset.
class SplitRange {
 public:
  /// Throws if `split` is malformed, or gives the part nothing.
  SplitRange(std::string_view split, SplitPart part);

  SentenceRange within(std::uint64_t sentences) const;
  bool is_whole() const { return begin_ == 0 && end_ >= 1; }

 private:
  double begin_ = 0;
  double end_ = 0;
};

/// Takes each next sample from the dataset that is furthest behind its weight, or the first of several.
///
/// Megatron compares all datasets for each sample. For many, a tournament gives the same choice in
/// logarithmic time. Each lag grows at its own steady rate, so a match can tell until when its winner must
/// stay ahead, with room for all rounding. It is played again only then, or when one of its datasets has been
/// picked.
class BlendPicker {
 public:
  /// For up to `samples` picks.
  BlendPicker(std::vector<double> weights, std::uint64_t samples);

  std::size_t next();
  /// The dataset that was picked last will not be picked again, while there is another.
  void retire(std::size_t dataset);

 private:
  struct Match {
    std::size_t winner = 0;
    double holds_until = 0;  ///< So do all matches below it.
  };

  double lag_of(std::size_t dataset, double total) const;
  std::size_t compare_all(double total) const;
  void play(std::size_t match, double total);

  std::vector<double> weights_;
  std::vector<double> taken_;
  double total_ = 0;
  double samples_;
  /// Match 1 is the final, and match m is between the winners of 2m and 2m + 1. The second half stands for
  /// the datasets. Empty if they are few.
  std::vector<Match> matches_;
};

}  // namespace lmprep::megatron
