// Every kernel's scanners must split any text as the regex engine does.
#include <array>
#include <vector>

#include "base/utf8.hpp"
#include "fuzz.hpp"
#include "tokenizer/splitters/piece_regex.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"

namespace {

using namespace lmprep;

/// Bytes that are not UTF-8 stand for what random ones would seldom spell.
MarkedText text_of(std::string_view input) {
  constexpr std::array<std::string_view, 16> kRare = {
      "\u00A0", "\u0085", "\u3000", "\u180E", "\u017F",     "\u732B",     "\u0663",     "\u2167",
      "\u0301", "\u3001", "'ll",    "\r\n",   "\U0001D7D9", "\U00010D50", "\U00011DE0", "\U0001F600"};
  MarkedText text;
  while (!input.empty()) {
    const CodePoint c = first_code_point(input);
    if (input.front() == kMarkByte) {
      text.add("");
    } else {
      text.bytes.append(c.valid ? input.substr(0, c.size) : kRare[input.front() & 0xF]);
    }
    input.remove_prefix(c.size);
  }
  text.add("");
  return text;
}

}  // namespace

void fuzz(std::string_view input) {
  static const std::vector<std::pair<PiecePattern, std::vector<PieceRegex>>> patterns = {
      {PiecePattern::gpt2, {PieceRegex(kGpt2Regex)}},
      {PiecePattern::gpt2_single_digits, {PieceRegex(kDigitRegex), PieceRegex(kGpt2Regex)}},
      {PiecePattern::cl100k, {PieceRegex(kCl100kRegex)}},
      {PiecePattern::cl100k_single_digits, {PieceRegex(kCl100kSingleDigitsRegex)}}};
  MarkedText text = text_of(input);
  PieceStarts expected;
  PieceStarts scanned;
  for (const auto& [pattern, regexes] : patterns) {
    split_at_marks(text, expected);
    for (const PieceRegex& regex : regexes) regex.split(text, expected);
    for (const Kernel kernel : supported_kernels()) {
      scan_pieces(kernel, pattern, text, scanned);
      expect(std::ranges::equal(scanned.words(), expected.words()), "the scanner splits as the regex does");
    }
  }
}
