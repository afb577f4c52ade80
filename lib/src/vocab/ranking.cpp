#include "vocab/ranking.hpp"

#include <algorithm>
#include <limits>

namespace lmprep {
namespace {

/// Decides nearly every comparison without a look into the table.
struct SortKey {
  std::uint64_t prefix;  ///< The first eight bytes, big-endian.
  std::uint32_t rarity;  ///< 0 for counts that 32 bits do not hold.
  WordId id;
};

SortKey sort_key(const WordTable& table, WordId id) {
  constexpr std::int64_t kMost = std::numeric_limits<std::uint32_t>::max();
  std::array<char, 8> prefix{};
  table.word(id).copy(prefix.data(), prefix.size());
  return {__builtin_bswap64(load<std::uint64_t>(prefix.data())),
          static_cast<std::uint32_t>(kMost - std::min(table.count(id).load(), kMost)), id};
}

struct ComesBefore {
  const WordTable& table;

  bool operator()(const SortKey& a, const SortKey& b) const {
    if (a.rarity != b.rarity) return a.rarity < b.rarity;
    if (a.rarity == 0 && table.count(a.id) != table.count(b.id)) return table.count(a.id) > table.count(b.id);
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return table.word(a.id) < table.word(b.id);
  }
};

class SampleSort {
 public:
  SampleSort(const WordTable& table, WordId first, std::int64_t threshold)
      : table_(table),
        first_(first),
        threshold_(threshold),
        slices_{table.id_bound() - first, std::max<std::size_t>(4096, table.id_bound() / 256)} {}

  Buffer<WordId> run(const ParallelFor& parallel_for) {
    choose_splitters();
    bucket_of_.resize(slices_.total);
    cursors_.resize(slices_.count() * buckets());
    parallel_for(slices_.count(), [&](std::size_t slice) { classify(slice); });
    const std::vector<std::size_t> starts = turn_counts_into_cursors();
    keys_.resize(starts.back());
    parallel_for(slices_.count(), [&](std::size_t slice) { scatter(slice); });

    Buffer<WordId> ranked(keys_.size());
    parallel_for(buckets(), [&](std::size_t bucket) {
      std::sort(&keys_[starts[bucket]], &keys_[starts[bucket + 1]], ComesBefore{table_});
      for (std::size_t i = starts[bucket]; i < starts[bucket + 1]; ++i) ranked[i] = keys_[i].id;
    });
    return ranked;
  }

 private:
  static constexpr std::uint16_t kDropped = std::numeric_limits<std::uint16_t>::max();

  std::size_t buckets() const { return splitters_.size() + 1; }
  WordId id_at(std::size_t i) const { return first_ + static_cast<WordId>(i); }
  bool is_kept(std::size_t i) const {
    return table_.count(id_at(i)) >= threshold_ && !table_.word(id_at(i)).empty();
  }

  void choose_splitters() {
    constexpr std::size_t kSamplesPerBucket = 8;
    const std::size_t samples = std::min<std::size_t>(slices_.total / 2048, 2048) * kSamplesPerBucket;
    std::vector<SortKey> sample;
    for (std::size_t s = 0; s < samples; ++s) {
      if (const std::size_t i = s * slices_.total / samples; is_kept(i))
        sample.push_back(sort_key(table_, id_at(i)));
    }
    std::sort(sample.begin(), sample.end(), ComesBefore{table_});
    for (std::size_t s = kSamplesPerBucket; s < sample.size(); s += kSamplesPerBucket)
      splitters_.push_back(sample[s]);
  }

  void classify(std::size_t slice) {
    for (std::size_t i = slices_.begin(slice); i < slices_.end(slice); ++i) {
      bucket_of_[i] = kDropped;
      if (!is_kept(i)) continue;
      const auto above = std::upper_bound(splitters_.begin(), splitters_.end(), sort_key(table_, id_at(i)),
                                          ComesBefore{table_});
      bucket_of_[i] = static_cast<std::uint16_t>(above - splitters_.begin());
      ++cursors_[slice * buckets() + bucket_of_[i]];
    }
  }

  /// Returns where each bucket starts, and the total.
  std::vector<std::size_t> turn_counts_into_cursors() {
    std::vector<std::size_t> starts = {0};
    std::uint32_t total = 0;
    for (std::size_t bucket = 0; bucket < buckets(); ++bucket) {
      for (std::size_t slice = 0; slice < slices_.count(); ++slice) {
        total += std::exchange(cursors_[slice * buckets() + bucket], total);
      }
      starts.push_back(total);
    }
    return starts;
  }

  void scatter(std::size_t slice) {
    for (std::size_t i = slices_.begin(slice); i < slices_.end(slice); ++i) {
      if (bucket_of_[i] != kDropped)
        keys_[cursors_[slice * buckets() + bucket_of_[i]]++] = sort_key(table_, id_at(i));
    }
  }

  const WordTable& table_;
  WordId first_;
  std::int64_t threshold_;
  Slices slices_;
  std::vector<SortKey> splitters_;
  Buffer<std::uint16_t> bucket_of_;
  std::vector<std::uint32_t> cursors_;  ///< By slice, then by bucket.
  Buffer<SortKey> keys_;
};

}  // namespace

Buffer<WordId> rank_words(const WordTable& table, WordId first, std::int64_t threshold,
                          const ParallelFor& parallel_for) {
  return SampleSort(table, first, threshold).run(parallel_for);
}

}  // namespace lmprep
