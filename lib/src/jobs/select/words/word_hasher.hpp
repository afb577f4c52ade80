// Normalized words, as hashes. The text is decomposed (NFKD) and case-folded, and loses its nonspacing marks
// and format characters. Spaces, punctuation, symbols, control characters and special tokens separate the
// words. In scripts without spaces each character is a word, which for the length of a run counts as a half
// if it is Chinese, and as a third in kana or Thai.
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
#include "rows/row.hpp"
#include "rows/text/detokenizer.hpp"

namespace lmprep {

using WordHashes = Buffer<std::uint64_t>;

/// What a word of a test text is like, which tells how much a match on it proves.
struct WordTraits {
  /// The size of an ordinary word. A character of a script without spaces is only part of one.
  static constexpr std::uint8_t kWholeSize = 6;

  std::uint8_t size = kWholeSize;
  /// A number, or a single letter: what lists and formulas are made of.
  bool is_symbol = false;
  /// Of a symbol, the low bits of its value or of its code point.
  std::uint16_t ordinal = 0;
};

/// For each id, what it does to words. Thread-safe. The spellings must outlive it.
class TokenWords {
 public:
  TokenWords(const Spellings& spellings, const ParallelFor& parallel_for);

  std::string_view spelling(std::uint32_t id) const { return spellings_[id]; }

 private:
  friend class WordHasher;

  const Spellings& spellings_;
  Buffer<std::uint64_t> entries_;
};

/// One for each worker.
class WordHasher {
 public:
  /// These two append to `out`. The end of the text ends a word.
  void hash_text(std::string_view text, WordHashes& out, Buffer<WordTraits>& traits);
  void hash_ids(IdRun ids, const TokenWords& table, WordHashes& out);
  /// The part of a text that has so many of its words, from the one with the number `first` on.
  std::string_view find_words(std::string_view text, std::size_t first, std::size_t count);

 private:
  friend class TokenWords;

  /// A character of normalized text.
  struct Atom {
    enum class Kind : std::uint8_t {
      separator,
      letter,
      digit,
      ideograph,  ///< Hashed as a word by itself, since no space shows where words end.
      syllable,   ///< The same, in kana, Thai and their like.
    };

    char32_t value = 0;
    Kind kind = Kind::separator;

    bool stands_alone() const { return kind == Kind::ideograph || kind == Kind::syllable; }
  };
  /// What 256 code points are normalized to.
  struct Page {
    std::array<std::uint16_t, 257> starts = {};
    std::vector<Atom> atoms;
  };

  std::span<const Atom> atoms_of(char32_t code_point);
  std::uint64_t entry_of(std::string_view spelling);
  template <class Id>
  void take_ids(std::span<const Id> ids, const TokenWords& table, WordHashes& out);
  /// Calls `visit` with each Atom.
  template <class Visit>
  void for_each_atom(std::string_view bytes, Visit visit);
  void take_atom(Atom atom, WordHashes& out);
  void end_word(WordHashes& out);
  void finish(std::size_t first_word, WordHashes& out);

  std::vector<std::unique_ptr<Page>> pages_;
  std::uint64_t word_ = 0;  ///< 0 between words.
  std::string partial_;     ///< The first bytes of a character.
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

/// A table of runs is fetched so far ahead.
inline constexpr std::size_t kRunsAhead = 16;

}  // namespace lmprep
