#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "base/parallel_for.hpp"
#include "base/prefetch.hpp"

namespace lmprep {

/// A word's provisional id: given when the word is first seen, so it differs from run to run.
using WordId = std::uint32_t;

/// Stands for every word that is not in the table.
inline constexpr WordId kUnlisted = 0;

/// The distinct words of a text, with a count each. All workers share one, so memory follows the
/// vocabulary and not the number of workers. Thread-safe; only adding a word takes a lock.
class WordTable {
 public:
  /// One thread's supply of ids and bytes for new words.
  class Supply {
    friend WordTable;
    WordId next_ = 0;
    WordId end_ = 0;
    Arena bytes_;
  };

  struct CountedWord {
    std::string_view word;
    std::int64_t count = 0;
  };
  using WordList = std::vector<CountedWord>;
  /// An appended word that the table had already. find() goes on giving the `known` id.
  struct Repeat {
    WordId id;
    WordId known;
  };
  struct Appended {
    WordId first_id = 0;
    std::vector<Repeat> repeats;  ///< By id.
  };

  /// One bit stays free for a flag.
  static constexpr WordId kMostIds = (1U << 31) - 1024;

  /// Gets the bytes that the table is about to have, and throws if those are too many.
  using SizeCheck = std::function<void(std::uint64_t bytes)>;

  explicit WordTable(SizeCheck check_size = {});
  WordTable(const WordTable&) = delete;
  WordTable& operator=(const WordTable&) = delete;
  ~WordTable();

  /// It lives as long as the table.
  Supply& new_supply();

  /// `hash` is hash_word(word). May miss a word that is being added, or while the table grows.
  WordId find(std::string_view word, std::uint64_t hash) const;
  /// Finds or adds the word. Returns kUnlisted for a new word past the limits of limit_growth().
  WordId add(std::string_view word, std::uint64_t hash, Supply& supply);
  /// An entry that find() never returns, for a word that a dictionary lists twice.
  WordId add_duplicate(std::string_view word, Supply& supply);
  /// Gives all words of the lists consecutive ids. Not thread-safe, and not after limit_growth().
  Appended append(std::span<const WordList> lists, const ParallelFor& parallel_for);

  /// From now on, takes only about `words` more words, and only short ones. Returns a bound on all ids.
  /// Not thread-safe.
  WordId limit_growth(WordId words);
  /// Ids so far are below this. Some are unused: their word is empty and their count 0.
  WordId id_bound() const { return std::min(next_id_.load(), id_limit_); }
  /// The memory that its words and their index take.
  std::uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

  std::string_view word(WordId id) const {
    const Entry& e = entry(id);
    return {e.size <= e.bytes.size() ? e.bytes.data() : load<const char*>(e.bytes.data()), e.size};
  }
  std::atomic<std::int64_t>& count(WordId id) const { return entry(id).count; }

  /// The two cache misses of a find(), so that a batch can overlap them.
  void prefetch_slot(std::uint64_t hash) const { prefetch_line(first_slot(hash)); }
  void prefetch_candidate(std::uint64_t hash) const;
  /// An entry may lie in two cache lines, and memcmp() loads a whole vector even for a short word.
  void prefetch_entry(WordId id) const {
    prefetch_line(&entry(id).count);
    prefetch_line(entry(id).bytes.data() + 31);
  }

 private:
  struct Entry {
    std::atomic<std::int64_t> count;
    std::uint32_t size;
    std::array<char, 12> bytes;  ///< The word, or a pointer to it.
  };
  /// The high half of a word's hash above its id, or 0.
  using Slot = std::atomic<std::uint64_t>;
  /// A linearly probed hash table. Readers may still be in one that has been replaced.
  struct Index {
    Pages slots;
    std::size_t mask;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    std::size_t words = 0;
    std::vector<std::unique_ptr<Index>> indexes;
  };

  static constexpr std::size_t kShards = 128;
  static constexpr unsigned kSegmentBits = 18;

  Entry& entry(WordId id) const {
    return segments_[id >> kSegmentBits].load(std::memory_order_relaxed)[id & ((1U << kSegmentBits) - 1)];
  }
  const Index& index_of(std::uint64_t hash) const {
    return *indexes_[hash % kShards].load(std::memory_order_acquire);
  }
  const Slot* first_slot(std::uint64_t hash) const {
    const Index& index = index_of(hash);
    return index.slots.as<Slot>() + (hash >> 32 & index.mask);
  }
  /// The slots of one list's words, grouped by shard.
  struct ListSlots {
    std::vector<std::uint64_t> slots;
    std::array<std::uint32_t, kShards + 1> starts{};
  };

  /// Only the high half of `hash` matters.
  template <class IsWord>
  static WordId find_in(const Index& index, std::uint64_t hash, IsWord is_word);
  static void place(const Index& index, std::uint64_t slot);
  void make_room(std::size_t shard);
  WordId take_ids(std::size_t count);
  void store_word(WordId id, std::string_view word, Arena& long_words);
  ListSlots store_list(const WordList& list, WordId first_id, Arena& long_words);
  std::vector<Repeat> index_lists(std::size_t shard, const std::vector<ListSlots>& lists);
  bool refill(Supply& supply);

  // Read on every lookup, and kept apart from what inserts write.
  std::array<std::atomic<const Index*>, kShards> indexes_{};
  std::vector<std::atomic<Entry*>> segments_;
  WordId id_limit_ = kMostIds;
  bool limited_ = false;
  SizeCheck check_size_;

  std::array<Shard, kShards> shards_;
  std::atomic<WordId> next_id_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::mutex mutex_;
  std::vector<Pages> segment_memory_;
  std::deque<Supply> supplies_;
  std::vector<Arena> appended_bytes_;
};

}  // namespace lmprep
