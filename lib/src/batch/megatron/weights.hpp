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

/// Takes each next sample from the dataset that is furthest behind its weight.
class BlendPicker {
 public:
  explicit BlendPicker(std::vector<double> weights) : weights_(std::move(weights)), taken_(weights_.size()) {}

  std::size_t next();
  /// The dataset will not be picked again, while there is another.
  void retire(std::size_t dataset);

 private:
  std::vector<double> weights_;
  std::vector<double> taken_;
  double total_ = 0;
};

}  // namespace lmprep::megatron
