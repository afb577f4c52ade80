// Every kernel's scanners must split any text as the regex engine does.
#include <array>
#include <vector>

#include "base/utf8.hpp"
#include "fuzz.hpp"
#include "tokenizer/splitters/piece_scanner.hpp"
#include "tokenizer/splitters/piece_splitter.hpp"

namespace {

using namespace lmprep;

/// Bytes that are not UTF-8 stand for what random ones would seldom spell.
MarkedText text_of(std::string_view input) {
  constexpr std::array<std::string_view, 32> kRare = {
      "\u00A0", "\u0085", "\u3000", "\u180E", "\u017F",     "\u732B",     "\u0663",     "\u2167",
      "\u0301", "\u3001", "'ll",    "\r\n",   "\U0001D7D9", "\U00010D50", "\U00011DE0", "\U0001F600",
      "\u00C9", "\u00E9", "\u01C5", "\u02B0", "\u3042",     "\u30FB",     "\u3099",     "\u0903",
      "\u200D", "\u20AC", "\u2028", "\u9FA6", "'S",         "\n/",        "\u00BF",     "\U000E0001"};
  MarkedText text;
  while (!input.empty()) {
    const CodePoint c = first_code_point(input);
    if (input.front() == kMarkByte) {
      text.add("");
    } else {
      text.bytes.append(c.valid ? input.substr(0, c.size) : kRare[input.front() & 0x1F]);
    }
    input.remove_prefix(c.size);
  }
  text.add("");
  return text;
}

/// Removed bytes may lie on either side of a start, so the pieces are compared and not the starts.
std::vector<std::string> pieces_of(std::string_view input, const SplitterChain& chain, Kernel kernel) {
  MarkedText text = text_of(input);
  Pieces pieces;
  chain.split(text, pieces, {.kernel = kernel});
  std::vector<std::string> all;
  for_each_piece(text, pieces.starts, [&](std::string_view piece) { all.emplace_back(piece); });
  return all;
}

struct Rivals {
  explicit Rivals(const std::vector<SplitStep>& steps)
      : scanned(steps), matched(steps, SplitterChain::Scanners::unused) {}

  SplitterChain scanned;
  SplitterChain matched;
};

std::vector<Rivals> all_rivals() {
  const std::vector<std::vector<std::string_view>> patterns = {
      {kGpt2Regex},
      {kDigitRegex, kGpt2Regex},
      {kCl100kRegex},
      {kCl100kSingleDigitsRegex},
      {kCl100kWholeTailRegex},
      {kO200kRegex},
      {kTekkenRegex},
      {kDeepSeekNumberRegex, kDeepSeekCjkRegex, kDeepSeekRegex}};
  std::vector<Rivals> all;
  for (const auto& in_turn : patterns) {
    std::vector<SplitStep> steps;
    steps.reserve(in_turn.size());
    for (const std::string_view pattern : in_turn) steps.push_back({.text = std::string(pattern)});
    all.emplace_back(steps);
  }
  all.emplace_back(std::vector<SplitStep>{{SplitStep::Kind::bert}});
  return all;
}

}  // namespace

void fuzz(std::string_view input) {
  static const std::vector<Rivals> all = all_rivals();
  for (const Rivals& rivals : all) {
    const std::vector<std::string> expected = pieces_of(input, rivals.matched, Kernel::portable);
    for (const Kernel kernel : supported_kernels())
      expect(pieces_of(input, rivals.scanned, kernel) == expected, "the scanner splits as the regex does");
  }
}
