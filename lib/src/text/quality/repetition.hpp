// How much of a text repeats itself. Lengths count code points, as Python's do.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "text/quality/english_words.hpp"

namespace lmprep {

std::size_t count_characters(std::string_view text);

/// Finds, for each of some numbered things, the first that equals it.
class FirstOfEquals {
 public:
  /// Forgets all, and makes room for `most` things.
  void reset(std::size_t most) { slots_.assign(std::bit_ceil(4 * most + 2), {}); }

  /// `equals(earlier)` decides, so a weak hash only costs time.
  template <class Equals>
  std::size_t add(std::size_t number, std::uint64_t hash, Equals equals) {
    const std::uint64_t mixed = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    const auto tag = static_cast<std::uint32_t>(mixed) | 1;
    for (std::size_t place = mixed >> 32;; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.tag == 0) {
        slot = {tag, static_cast<std::uint32_t>(number)};
        return number;
      }
      if (slot.tag == tag && equals(slot.number)) return slot.number;
    }
  }

 private:
  struct Slot {
    std::uint32_t tag = 0;  ///< 0 if it is free.
    std::uint32_t number = 0;
  };

  std::vector<Slot> slots_;
};

/// One for each worker. Each measure takes linear time.
class Repetition {
 public:
  struct Copies {
    std::size_t count = 0;
    std::size_t characters = 0;
  };

  /// Those that equal an earlier one.
  Copies copies_among(std::span<const std::string_view> pieces);

  /// The two others measure these.
  void set_words(std::span<const TextWord> words);
  /// The length of the commonest run of `n` words, with spaces between them, times its count. Of equally
  /// common runs, the first counts.
  std::size_t commonest_run_characters(std::size_t n);
  /// Runs of `n` words are joined without spaces. One that was seen before adds its length, and the search
  /// goes on after it.
  std::size_t repeated_run_characters(std::size_t n);

 private:
  /// The hash of a run is a polynomial in its bytes, so it does not depend on where the words end. That is
  /// the difference of two sums over all bytes before a word, divided by the power of the run's first byte.
  struct WordStart {
    std::uint64_t sum = 0;
    std::uint64_t inverse_power = 1;
    std::size_t bytes = 0;
    std::size_t characters = 0;
  };

  std::string_view run_at(std::size_t first, std::size_t n) const;
  std::uint64_t hash_at(std::size_t first, std::size_t n) const;
  std::size_t characters_at(std::size_t first, std::size_t n) const;
  std::size_t first_with_same_words(std::size_t first, std::size_t n);
  std::size_t words() const { return starts_.size() - 1; }

  FirstOfEquals seen_;
  /// The words without spaces.
  Buffer<char> joined_;
  /// With one more for the end.
  Buffer<WordStart> starts_;
  /// The runs of `repeated_length_` words that occur again. Only these can begin a longer one that does.
  std::vector<std::uint32_t> repeated_;
  std::size_t repeated_length_ = 0;
  std::vector<std::uint32_t> firsts_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace lmprep
