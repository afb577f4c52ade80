// Normalized words, as hashes. docs/reference/select.md has the rules.
//
// A word's hash is a polynomial in its letters, so the hash of two pieces follows from those of each. That
// lets a table say in one entry what a token does to the word before it, and most tokens never become text.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel_for.hpp"
#include "store/rows/row.hpp"

namespace lmprep {

using WordHashes = Buffer<std::uint64_t>;

enum class Numbers {
  kept,    ///< Digits are letters.
  folded,  ///< Each number is `0`.
};

/// The text of each id, as bytes that may begin or end within a character.
using Spellings = std::vector<std::string>;

/// For each id, what it does to words. Thread-safe. The spellings must outlive it.
class TokenWords {
 public:
  TokenWords(const Spellings& spellings, Numbers numbers, const ParallelFor& parallel_for);

 private:
  friend class WordHasher;

  const Spellings& spellings_;
  Numbers numbers_;
  Buffer<std::uint64_t> entries_;
};

/// One for each worker.
class WordHasher {
 public:
  /// These two append to `out`. The end of the text ends a word.
  void hash_text(std::string_view text, Numbers numbers, WordHashes& out);
  void hash_ids(IdRun ids, const TokenWords& table, WordHashes& out);

 private:
  friend class TokenWords;

  /// A character of normalized text.
  struct Atom {
    enum class Kind : std::uint8_t { separator, decimal_point, letter, digit, whole_word };

    char32_t value = 0;
    Kind kind = Kind::separator;
  };
  /// What 256 code points are normalized to.
  struct Page {
    std::array<std::uint16_t, 257> starts = {};
    std::vector<Atom> atoms;
  };
  enum class InNumber : std::uint8_t { no, integer, after_point, fraction };

  std::span<const Atom> atoms_of(char32_t code_point);
  std::uint64_t entry_of(std::string_view spelling, Numbers numbers);
  template <class Id>
  void take_ids(std::span<const Id> ids, const TokenWords& table, WordHashes& out);
  void take_bytes(std::string_view bytes, Numbers numbers, WordHashes& out);
  void take_atom(Atom atom, Numbers numbers, WordHashes& out);
  void end_word(WordHashes& out);
  void finish(std::size_t first_word, WordHashes& out);

  std::vector<std::unique_ptr<Page>> pages_;
  std::uint64_t word_ = 0;  ///< 0 between words.
  InNumber in_number_ = InNumber::no;
  std::string partial_;  ///< The first bytes of a character.
};

/// Spreads every bit over all others. It is SplitMix64's last step.
inline std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

/// The hash of any run of a text's words, in constant time.
class WordRuns {
 public:
  /// For runs of up to so many words.
  explicit WordRuns(std::size_t longest);

  void assign(std::span<const std::uint64_t> words);
  std::uint64_t hash(std::size_t first, std::size_t count) const {
    return sums_[first + count] - sums_[first] * powers_[count];
  }

 private:
  std::vector<std::uint64_t> powers_;
  Buffer<std::uint64_t> sums_;
};

}  // namespace lmprep
