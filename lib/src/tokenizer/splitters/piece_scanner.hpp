// The patterns that most tokenizers split by, matched with SIMD instead of a regex engine.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/kernel.hpp"
#include "text/marked_text.hpp"
#include "tokenizer/splitters/piece_starts.hpp"

namespace lmprep {

enum class PiecePattern {
  gpt2,
  gpt2_single_digits,  ///< Each digit is cut out first.
  cl100k,
  cl100k_single_digits,
  cl100k_whole_tail,  ///< tiktoken's own, which keeps the white space at a text's end in one piece.
  o200k,
  tekken,
  deepseek,
  bert,  ///< It removes white space.
};

/// In the syntax of `tokenizer.json`.
inline constexpr std::string_view kGpt2Regex =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kCl100kRegex =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|)"
    R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kCl100kSingleDigitsRegex =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|)"
    R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kCl100kWholeTailRegex =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|)"
    R"(\s+\z|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kO200kRegex =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kTekkenRegex =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
/// DeepSeek V3 splits by these three in turn.
inline constexpr std::string_view kDeepSeekNumberRegex = R"(\p{N}{1,3})";
inline constexpr std::string_view kDeepSeekCjkRegex = "[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+";
inline constexpr std::string_view kDeepSeekRegex =
    R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|)"
    R"( ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
/// What the Digits pre-tokenizer takes for a digit.
inline constexpr std::string_view kDigitRegex = R"([\p{N}\x{11DE0}-\x{11DE9}\x{16FF4}-\x{16FF6}])";

/// Splits each segment by `pattern`. A mark is a piece of its own. Overwrites the text's padding.
void scan_pieces(Kernel kernel, PiecePattern pattern, MarkedText& text, PieceStarts& starts);

/// Appends the positions of the bits in `words`, the first of which stands for `base`. Writes up to 16
/// values too many.
std::uint32_t* list_starts(Kernel kernel, std::span<const std::uint64_t> words, std::uint32_t base,
                           std::uint32_t* out);

struct ByteRange {
  std::uint8_t first;
  std::uint8_t last;
};

/// Sets a bit in `words` for each byte of `text` that lies in one of `ranges`. Reads whole words' worth.
void match_bytes(Kernel kernel, std::string_view text, std::span<const ByteRange> ranges,
                 std::uint64_t* words);

/// The start of something that is searched for.
struct BytePair {
  char first;
  std::optional<char> second;

  bool operator==(const BytePair&) const = default;
};

/// The first position from `from` on at which one of `pairs` stands, or else the text's size.
std::size_t find_byte_pair(Kernel kernel, const MarkedText& text, std::size_t from,
                           std::span<const BytePair> pairs);

}  // namespace lmprep
