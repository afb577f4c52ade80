#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/kernel.hpp"
#include "jobs/select/words/word_hasher.hpp"

namespace lmprep {

/// The band of a row that has too few words. It matches nothing.
inline constexpr std::uint64_t kNoBand = 0;

/// Turns a row's words into a key for each band. Two rows whose shingles have the Jaccard index J share a
/// given key with the probability J^band_size. One for each worker.
class MinHasher {
 public:
  struct Shape {
    std::size_t shingle = 5;
    std::size_t bands = 14;
    std::size_t band_size = 8;
  };

  MinHasher(Shape shape, Kernel kernel);

  const Shape& shape() const { return shape_; }
  /// The sides of a pair make one set, in which the same words on another side are other shingles.
  void add(std::span<const std::uint64_t> words, std::size_t side);
  /// Of what was added since the last call. Valid until the next.
  std::span<const std::uint64_t> finish();

 private:
  Shape shape_;
  void (*find_minima_)(const std::uint32_t* shingles, std::size_t count, const std::uint32_t* factors,
                       std::size_t hashes, std::uint32_t* minima);
  WordRuns runs_;
  Buffer<std::uint32_t> shingles_;
  std::vector<std::uint32_t> factors_;
  std::vector<std::uint32_t> minima_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace lmprep
