// Finding the rows with equal keys, in bounded memory, and in time that is linear however many are equal.
//
// A row has a key of each *kind*: the hash of its ids, and one for each of MinHash's bands. The keys of a
// kind are divided into partitions by their high bits, and each partition is a channel of an exchange. Equal
// keys then meet in a table that holds one partition, so partitions can be matched by any number of workers
// or tasks. What comes of that is a *link* between two rows.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "base/hash.hpp"
#include "jobs/select/plan.hpp"
#include "output/exchange.hpp"

namespace lmprep {

/// Rows are known so until those of all units have been counted.
struct UnitRow {
  std::uint32_t unit = 0;
  std::uint32_t row = 0;
};

template <class Key>
struct KeyedRow {
  Key key;
  UnitRow row;
};

/// All rows that have some key are linked to one of them, their hub. Links are sent on a channel for each
/// kind, in the order of their partitions.
struct RowLink {
  UnitRow hub;
  UnitRow row;
};

/// The first kind is the hash of the ids. Every task of a job finds the same layout.
struct KeyLayout {
  explicit KeyLayout(const SelectPlan& plan);

  std::size_t channels() const { return kinds * partitions; }

  std::uint64_t expected_rows = 0;
  std::size_t kinds;
  std::size_t partitions = 1;
};

/// Gathers the keys of each partition into blocks. Thread-safe.
class KeySender {
 public:
  KeySender(const Job& job, const SelectPlan& plan, BlockSink& sink);

  void add_hashes(std::span<const KeyedRow<Hash128>> rows);
  void add_band(std::size_t band, std::span<const KeyedRow<std::uint64_t>> rows);
  /// After the last of those.
  void flush();

 private:
  struct Kind {
    std::mutex mutex;
    Buffer<char> blocks;
    std::vector<std::size_t> used;  ///< By partition.
  };

  template <class Key>
  void add(std::size_t kind, std::span<const KeyedRow<Key>> rows);
  void flush(std::size_t kind, std::size_t partition);

  KeyLayout layout_;
  BlockSink& sink_;
  std::size_t block_bytes_ = 0;
  std::deque<Kind> kinds_;
};

/// Matches the keys of one of so many shares of the partitions.
void link_equal_keys(Job& job, const SelectPlan& plan, const BlockSource& keys, std::size_t share,
                     std::size_t shares, BlockSink& links);

}  // namespace lmprep
