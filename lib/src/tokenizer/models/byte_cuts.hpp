#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/stop.hpp"
#include "text/unicode.hpp"
#include "tokenizer/splitters/piece_starts.hpp"

namespace lmprep {

/// The places between characters whose two bytes stand side by side in no token. Thread-safe once filled.
///
/// SentencePiece and its descendants split only at blanks, so a piece of source code is something like
/// `f(x[i],y);`, which seldom comes again. But their tokens do not mix letters, digits and signs. Cut at all
/// these places, such a text falls into words and signs, which the cache has. It costs one look-up a byte.
/// The same helps with a script that a vocabulary hardly knows, whose words fall into characters.
class ByteCuts {
 public:
  /// At first there is a cut between all bytes for which `allows(left, right)`.
  template <class Allows>
  explicit ByteCuts(Allows allows) {
    for (unsigned right = 0; right <= kLastTextByte; ++right) {
      if (is_continuation(static_cast<char>(right))) continue;
      for (unsigned left = 0; left <= kLastTextByte; ++left) {
        if (!allows(left, right)) continue;
        cuts_[right << 8 | left] = 1;
        cuts_ascii_ = cuts_ascii_ || (left | right) < 0x80;
      }
    }
  }
  ByteCuts() : ByteCuts([](unsigned, unsigned) { return true; }) {}

  void add(std::string_view token) {
    for (std::size_t at = 0; at + 1 < token.size(); ++at) cuts_[load<std::uint16_t>(&token[at])] = 0;
  }

  /// Sets `cut` to `starts` and the cuts.
  void cut(const MarkedText& text, const PieceStarts& starts, PieceStarts& cut,
           const std::stop_token& stop) const {
    cut.reset(text.bytes.size());
    if (text.bytes.empty()) return;
    std::uint64_t carry = 0;
    for (std::size_t word = 0; word < starts.words().size(); ++word) {
      if (word % 4096 == 0) throw_if_stopped(stop);
      const char* const block = text.bytes.data() + 64 * word;
      const std::uint64_t after = cuts_ascii_ || has_wide_chars(block) ? cuts_after(block) : 0;
      cut.words()[word] = starts.words()[word] | after << 1 | carry;
      carry = after >> 63;
    }
    cut.shorten(text.bytes.size());  // the padding has been cut too
  }

 private:
  static constexpr unsigned kLastTextByte = 0xF4;

  /// Among 64 bytes and the next.
  static bool has_wide_chars(const char* block) {
    std::uint64_t all = block[64] & 0xFFU;
    for (std::size_t at = 0; at < 64; at += 8) all |= load<std::uint64_t>(block + at);
    return (all & 0x8080808080808080) != 0;
  }

  /// A bit for each of 64 bytes.
  std::uint64_t cuts_after(const char* block) const {
    const std::uint8_t* const cuts = cuts_.data();
    std::uint64_t bits = 0;
#pragma GCC unroll 64
    for (int at = 63; at >= 0; --at) bits = 2 * bits + cuts[load<std::uint16_t>(block + at)];
    return bits;
  }

  std::vector<std::uint8_t> cuts_ = std::vector<std::uint8_t>(1 << 16);
  bool cuts_ascii_ = false;
};

}  // namespace lmprep
