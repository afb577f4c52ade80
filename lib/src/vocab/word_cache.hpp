#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/pages.hpp"
#include "vocab/word_slots.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

inline constexpr std::size_t kLongestWord = 16 * kMiB;

/// Thrown for a word that is not UTF-8 or is too long. The caller knows the line.
struct BadWord : std::exception {
  explicit BadWord(std::string_view word) : word(word) {}
  std::string_view word;
};

/// One worker's bounded cache in front of the shared table.
///
/// A word's bytes are the key of its slot, so a hit reads and writes one cache line that no other thread
/// touches. A batch of words passes three sieves: the first slots of their buckets, which hold the commoner
/// word and settle nineteen words in twenty; the second slots; and the table. Each sieve takes all that the
/// last one left, so that the memory accesses of many words overlap.
///
/// A word's count is always its count in the table plus that in its slot, if it has one. A slot's count
/// moves to the table when the slot is taken for another word, and by flush().
class WordCache {
 public:
  /// It either counts and gives provisional ids, or gives `final_ids` of them and does not count.
  WordCache(WordTable& table, Kernel kernel, std::size_t bytes, const std::uint32_t* final_ids);

  /// Sets one id for each word, and adds new words to the table. `edges` are offsets into a padded text:
  /// begin, end, begin, end. A few thousand words at a time are quickest.
  void look_up(const char* text, std::span<const std::uint32_t> edges, WordId* ids);
  void flush();
  bool counting() const { return final_ids_ == nullptr; }

 private:
  struct Miss {
    WordKey key;
    WordBucket* bucket;
    std::string_view word;
    std::uint32_t index;
    std::uint64_t hash;
  };

  std::span<std::uint32_t> probe_second_slots(const char* text, const std::uint32_t* edges,
                                              std::span<std::uint32_t> retries, WordId* ids);
  std::span<Miss> probe_long_words(const char* text, const std::uint32_t* edges,
                                   std::span<const std::uint32_t> retries, WordId* ids);
  void ask_table(std::span<Miss> misses, WordId* ids);
  static bool hit(const Miss& miss, WordId* ids);
  void evict(WordSlot& slot);

  WordTable& table_;
  WordTable::Supply& supply_;
  const std::uint32_t* final_ids_;
  ProbeFirstSlots probe_first_slots_;
  Pages memory_;
  WordBuckets buckets_;
  std::size_t words_since_flush_ = 0;
  Buffer<std::uint32_t> offsets_;
  Buffer<std::uint32_t> retries_;
  Buffer<Miss> misses_;
};

}  // namespace lmprep
