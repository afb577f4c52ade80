// The mixes that follow Megatron's samples. Their order is computed and not listed, so that neither memory
// nor the time to resume grows with the run. States rely on that order: it must not change.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lmprep::megatron {

/// The datasets that a run draws on from one sample on.
struct Mix {
  std::uint64_t first_sample = 0;
  std::vector<std::uint32_t> datasets = {};  ///< They ascend.
  std::vector<double> weights = {};          ///< Positive, and one for each of `datasets`.
};

struct Draw {
  std::uint32_t dataset = 0;
  std::uint64_t number = 0;  ///< How many samples the dataset has given before.
};

/// Says for any sample of the run which dataset gives it, in a time that is logarithmic in the datasets.
///
/// A mix's datasets are halved again and again. Of the first n samples that reach a group, its first half
/// gets n times its share, rounded. So at every point, each dataset is within half a sample of its weight for
/// each halving, and its count is known without going through the samples before. A change of the
/// weights alone carries the rounding on, so that a small weight holds through many short phases too.
class Schedule {
 public:
  Schedule() = default;
  /// `mixes` ascend. `taken` has what each dataset has given before the first.
  Schedule(std::span<const Mix> mixes, std::vector<std::uint64_t> taken);

  /// `sample` must not lie before the first mix.
  Draw draw(std::uint64_t sample) const;

 private:
  static constexpr std::uint64_t kWhole = std::uint64_t{1} << 63;

  /// How a group's samples go to its halves. Both numbers are fractions of kWhole.
  struct Halving {
    std::uint64_t share = 0;  ///< Of the first half.
    std::uint64_t remainder = kWhole / 2;

    std::uint64_t first_half_of(std::uint64_t samples) const;
  };

  struct Phase {
    /// Each dataset's first draw.
    std::vector<Draw> first_draws = {};
    /// At m: that of the group whose second half begins at m.
    std::vector<Halving> halvings = {};

    double divide(std::span<const double> weights, std::size_t begin, std::size_t end);
    /// Makes the group begin so many of its samples later.
    void advance(std::uint64_t samples, std::size_t begin, std::size_t end);
  };

  std::vector<std::uint64_t> first_samples_;
  std::vector<Phase> phases_;
};

}  // namespace lmprep::megatron
