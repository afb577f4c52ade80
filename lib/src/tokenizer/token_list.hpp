#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"

namespace lmprep {

/// Ids have this many bits at most, so that two and a rank fit in one word.
inline constexpr unsigned kTokenIdBits = 21;
inline constexpr std::uint32_t kMostTokens = (1U << kTokenIdBits) - 1;
inline constexpr std::uint32_t kNoToken = kMostTokens;

/// What SentencePiece and its descendants write for a space.
inline constexpr std::string_view kSpaceMark = "\u2581";

/// A table that is read at random is faster on a huge page, unless it is small. Pages gives those from 2 MiB.
inline std::size_t size_for_huge_page(std::size_t bytes) {
  return bytes < 512 * kKiB ? bytes : std::max(bytes, 2 * kMiB);
}

/// A vocabulary, spelled as in its files.
class TokenList {
 public:
  TokenList() : TokenList(0) {}
  /// With room for this many tokens.
  explicit TokenList(std::size_t capacity);

  /// `id` is below kMostTokens, and not in use. Returns false if the token has an id already. That id
  /// keeps its spelling, but find() gives the new one.
  bool add(std::string_view token, std::uint32_t id);
  /// kNoToken if there is none.
  std::uint32_t id_of(std::string_view token) const;
  void prefetch(std::string_view token) const;
  std::optional<std::uint32_t> find(std::string_view token) const;
  bool has(std::uint32_t id) const { return id < spans_.size() && spans_[id].begin != Span::kUnused; }
  /// Empty for an id that is not in use. Four bytes after it may be read.
  std::string_view token(std::uint32_t id) const {
    return has(id) ? std::string_view(spellings_.data() + spans_[id].begin, spans_[id].size) : "";
  }

  std::size_t count() const { return count_; }
  /// One more than the highest id.
  std::uint32_t id_limit() const { return static_cast<std::uint32_t>(spans_.size()); }
  std::size_t longest() const { return longest_; }

 private:
  struct Span {
    static constexpr std::uint32_t kUnused = UINT32_MAX;

    std::uint32_t begin = kUnused;
    std::uint32_t size = 0;
  };
  /// A token of up to eight bytes is told by its slot alone, so that a look-up reads one cache line.
  struct Slot {
    std::uint64_t key;
    std::uint32_t size;
    std::uint32_t id_plus_one;
  };

  Slot& slot_of(std::string_view token, std::uint64_t key) const;
  std::size_t filter_bit_of(std::string_view token, std::uint64_t key) const;

  Buffer<char> spellings_;
  std::vector<Span> spans_;  ///< By id.
  std::size_t slot_count_;
  Pages slots_;  ///< An open hash table.
  /// A bit for the hash of each token. Most pairs that BPE asks about are no token, and unlike the slots,
  /// this stays in the processor's cache.
  std::vector<bool> filter_;
  std::size_t count_ = 0;
  std::size_t longest_ = 0;
};

/// `<0x0A>`, the token that stands for a byte in a vocabulary of characters.
std::string byte_token(unsigned char byte);
std::optional<char> byte_of_token(std::string_view token);

/// The ids of the 256 byte tokens, or kNoToken for those that are missing.
class ByteFallback {
 public:
  explicit ByteFallback(const TokenList& tokens);

  std::uint32_t id_of(char byte) const { return ids_[static_cast<unsigned char>(byte)]; }
  bool covers(std::string_view bytes) const;
  std::uint32_t* write(std::string_view bytes, std::uint32_t* out) const;

 private:
  std::array<std::uint32_t, 256> ids_{};
};

/// The files of a byte-level BPE spell each byte as a printable character.
void append_spelling(std::string_view bytes, std::string& out);
/// The reverse. If a character stands for no byte, all of the spelling is appended as it is.
void append_spelled_bytes(std::string_view spelling, std::string& out);

}  // namespace lmprep
