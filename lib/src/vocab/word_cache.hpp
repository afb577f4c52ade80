#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/pages.hpp"
#include "text/splitter.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

inline constexpr std::size_t kLongestWord = 16 * kMiB;

/// Thrown for a word that is not UTF-8 or is too long. The caller knows the line.
struct BadWord : std::exception {
  explicit BadWord(std::string_view word) : word(word) {}
  std::string_view word;
};

/// One worker's bounded cache in front of the shared table: the hot loop. A hit reads and writes
/// one cache line that no other thread touches. Counts reach the table on eviction and by flush().
class WordCache {
 public:
  /// It either counts and gives provisional ids, or gives `final_ids` of them and does not count.
  WordCache(WordTable& table, std::size_t bytes, const std::uint32_t* final_ids);

  /// Sets one id for each of a Splitter batch's words, and adds new words to the table.
  void look_up(const char* text, std::span<const std::uint32_t> edges, WordId* ids);
  void flush();
  bool counting() const { return final_ids_ == nullptr; }

 private:
  /// A word of up to 15 bytes, padded with zeros and ended by its length, since NUL is a letter.
  /// For a longer word, a hash and the length; the bytes are then compared too.
  struct Key {
    std::uint64_t low;
    std::uint64_t high;
  };
  struct Slot {
    Key key;
    WordId id;
    std::uint32_t count;
    const char* long_word;
  };
  /// The more frequent word comes first, and is the only one that the fast loop tries.
  using Bucket = std::array<Slot, 2>;
  struct Probe {
    Key key;
    Bucket* bucket;
  };
  struct Miss {
    std::uint32_t index;
    std::string_view word;
    std::uint64_t hash;
  };

  struct Buckets {
    char* first;
    std::size_t offset_mask;

    Bucket* of(Key key) const;
  };

  void prepare_probes(const char* text, std::span<const std::uint32_t> edges);
  std::size_t probe_first_slots(std::size_t words, WordId* ids);
  std::size_t probe_second_slots(const char* text, const std::uint32_t* edges, std::size_t retries,
                                 WordId* ids);
  void ask_table(std::size_t misses, WordId* ids);
  bool hit(const Miss& miss, WordId* ids);
  void evict(Slot& slot);

  WordTable& table_;
  WordTable::Supply& supply_;
  const std::uint32_t* final_ids_;
  Pages memory_;
  Buckets buckets_;
  std::size_t words_since_flush_ = 0;
  std::array<Probe, Splitter::kBatchWords> probes_;
  std::array<std::uint32_t, Splitter::kBatchWords> retries_;
  std::array<Miss, Splitter::kBatchWords> misses_;
};

}  // namespace lmprep
