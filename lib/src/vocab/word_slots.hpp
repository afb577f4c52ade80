// The memory of a WordCache, and the kernel that makes the first probe of it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/bytes.hpp"
#include "base/kernel.hpp"

namespace lmprep {

inline constexpr std::uint32_t kLongWord = 16;

/// A word of up to 15 bytes, padded with zeros and ended by its length, since NUL is a letter. For a longer
/// word, a hash and the length; the bytes are then compared too.
using WordKey = std::uint32_t __attribute__((vector_size(16)));

/// What makes a key of the 16 bytes where a word begins.
struct alignas(32) KeyShape {
  std::array<std::uint8_t, 16> keep;
  std::array<std::uint8_t, 16> length;
};

/// By a word's length. All long words share the last, whose key is in no slot.
inline constexpr auto kKeyShapes = [] {
  std::array<KeyShape, kLongWord + 1> shapes{};
  for (std::uint8_t length = 0; length <= kLongWord; ++length) {
    std::fill_n(shapes[length].keep.begin(), length % kLongWord, 0xFF);
    shapes[length].length.back() = length;
  }
  return shapes;
}();

inline WordKey short_key(const char* word, std::uint32_t length) {
  const KeyShape& shape = kKeyShapes[std::min(length, kLongWord)];
  return (load<WordKey>(word) & load<WordKey>(shape.keep.data())) | load<WordKey>(shape.length.data());
}

inline bool are_equal(WordKey a, WordKey b) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(a ^ b);
  return (halves[0] | halves[1]) == 0;
}

struct WordSlot {
  WordKey key;
  std::uint32_t id;
  std::uint32_t count;
  const char* long_word;
};

/// One cache line. The more frequent word comes first, and is the only one that the kernel tries.
using WordBucket = std::array<WordSlot, 2>;

struct WordBuckets {
  /// There are at most 2^24 bytes of them.
  static constexpr unsigned kMostBits = 24;
  static constexpr int kFold = 15;
  alignas(16) static constexpr std::array<std::uint32_t, 4> kFactors = {0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D,
                                                                        0x27D4EB2F};

  char* first;
  std::uint32_t offset_mask;

  /// Multiplying is a weak hash, but a collision here costs only time. Products carry only upwards, so each
  /// part is first folded onto its low half. Vectors multiply 32 bits quickly, and 64 slowly or not at all.
  std::uint32_t offset_of(WordKey key) const {
    std::uint32_t hash = 0;
    for (std::size_t part = 0; part < 4; ++part) hash += (key[part] ^ key[part] >> kFold) * kFactors[part];
    return hash >> (32 - kMostBits) & offset_mask;
  }
  WordBucket& at(std::uint32_t offset) const { return *reinterpret_cast<WordBucket*>(first + offset); }
};

/// For each word between `edges`, sets its bucket's offset, adds 1 to the count in that bucket's first slot,
/// and takes the id from there. Lists the words for which that slot was the wrong one in `retries`, and
/// returns the list's end. `offsets` and `retries` need kProbeSlack values more than there are words.
using ProbeFirstSlots = std::uint32_t* (*)(const char* text, std::span<const std::uint32_t> edges,
                                           WordBuckets buckets, std::uint32_t* offsets, std::uint32_t* ids,
                                           std::uint32_t* retries);
inline constexpr std::size_t kProbeSlack = 512;

ProbeFirstSlots first_slot_prober(Kernel kernel);

}  // namespace lmprep
