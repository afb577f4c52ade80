#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// Tells which tokens of an encoded text lie at a byte of it. One per worker.
///
/// Encoders keep no offsets, which would slow every other job, and a normalizer may have changed the text.
/// So the text before the byte is encoded again, and its tokens are measured against the whole text's by the
/// length of their spellings. Special tokens are cut out before all else, so it is enough to begin at the
/// last one. A text's positions are asked for in order, and the work is then about that of encoding it.
class TokenLocator {
 public:
  /// Numbers of tokens. The range is empty unless `first` is below `end`.
  struct Tokens {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  /// Both must outlive it.
  TokenLocator(const LoadedTokenizer& tokenizer, TextEncoder& encoder)
      : tokenizer_(tokenizer), encoder_(encoder) {}

  /// Both must stay as they are until the next call.
  void reset(std::string_view text, std::span<const std::uint32_t> ids);
  /// Those that overlap the bytes [begin, end), by the offsets that Hugging Face would give them. Both bytes
  /// lie between characters, and not before those of the previous call.
  Tokens overlapping(std::size_t begin, std::size_t end);

 private:
  /// A position is at the start of a token, or within it.
  struct Place {
    std::size_t token = 0;
    std::size_t cut = 0;  ///< The bytes of the token's spelling that lie before it.
  };
  /// A byte at which a token is known to begin.
  struct Origin {
    std::size_t byte = 0;
    std::size_t token = 0;
  };
  struct Special {
    Origin origin;
    std::size_t end_byte = 0;
  };

  void find_specials();
  Place locate(std::size_t byte);
  bool is_within_unknown(Place place, Origin origin, std::size_t byte);
  std::optional<Place> locate_from_latest(std::size_t byte);
  std::span<const std::uint32_t> encode_between(std::size_t begin, std::size_t end);
  Place measure(std::span<const std::uint32_t> before, std::size_t first_token) const;

  const LoadedTokenizer& tokenizer_;
  TextEncoder& encoder_;
  /// By id: whether it is special, once that has been asked.
  enum class Kind : std::uint8_t { unknown, ordinary, special };
  std::vector<Kind> kinds_;

  std::string_view text_;
  std::span<const std::uint32_t> ids_;
  std::vector<Special> specials_;
  std::size_t specials_begun_ = 0;
  /// The latest position that was between two tokens.
  Origin latest_;
  MarkedText piece_;
  EncodedTexts encoded_;
};

}  // namespace lmprep
