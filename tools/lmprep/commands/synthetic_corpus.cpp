#include "commands/synthetic_corpus.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "lmprep/error.hpp"

namespace lmprep::cli {
namespace {

struct Kind {
  std::string_view name;
  char32_t first_letter = 'a';
  std::uint32_t letters = 26;
  /// A word has one letter, and this many more for each doubling of its rank.
  double growth = 0.42;
  std::string_view prefix = {};
  std::size_t words = 270'000;
  std::size_t words_per_line = 56;
  std::string_view space = " ";
  std::string_view line_end = "\n";
};

constexpr std::array<Kind, 9> kKinds = {{
    {.name = "english"},
    {.name = "russian", .first_letter = 0x430, .letters = 32, .growth = 0.55},
    {.name = "chinese", .first_letter = 0x4E00, .letters = 3000, .growth = 0.1},
    {.name = "japanese", .first_letter = 0x3041, .letters = 86, .growth = 0.2, .space = "\u3000"},
    {.name = "crlf", .line_end = "\r\n"},
    {.name = "short-lines", .words_per_line = 1},
    {.name = "urls", .growth = 3, .prefix = "https://example.org/"},
    {.name = "long-prefix", .prefix = "internationalization_"},
    {.name = "uint16", .words = 30'000},
}};

void append_utf8(char32_t c, std::string& out) {
  if (c >= 0x800) out += static_cast<char>(0xE0 | c >> 12);
  if (c >= 0x80) out += static_cast<char>(c >= 0x800 ? 0x80 | (c >> 6 & 0x3F) : 0xC0 | c >> 6);
  out += static_cast<char>(c >= 0x80 ? 0x80 | (c & 0x3F) : c);
}

std::vector<std::string> invent_words(const Kind& kind, std::mt19937_64& random) {
  std::vector<std::string> words(kind.words, std::string(kind.prefix));
  for (std::size_t rank = 0; rank < words.size(); ++rank) {
    const auto length =
        1 + static_cast<std::size_t>(kind.growth * static_cast<double>(std::bit_width(rank))) + random() % 2;
    for (std::size_t i = 0; i < length; ++i)
      append_utf8(kind.first_letter + static_cast<char32_t>(random() % kind.letters), words[rank]);
  }
  return words;
}

/// Zipf's law for the commonest words, and a steeper one for the rest, as in natural text.
std::size_t draw_rank(std::mt19937_64& random, std::size_t words) {
  constexpr double kKnee = 8000;
  constexpr double kShareBelowKnee = 0.87;
  for (;;) {
    const double u = static_cast<double>(random() >> 11) * 0x1p-53;
    const double rank = u < kShareBelowKnee ? std::pow(kKnee, u / kShareBelowKnee)
                                            : kKnee * std::pow((1 - u) / (1 - kShareBelowKnee), -1.25);
    if (rank < static_cast<double>(words)) return static_cast<std::size_t>(rank) - 1;
  }
}

}  // namespace

std::vector<std::string> corpus_kinds() {
  std::vector<std::string> names;
  names.reserve(kKinds.size());
  for (const Kind& kind : kKinds) names.emplace_back(kind.name);
  return names;
}

void generate_corpus(std::string_view kind_name, std::uint64_t bytes, std::uint64_t seed,
                     const std::function<void(std::string_view)>& write) {
  const auto* kind = std::ranges::find(kKinds, kind_name, &Kind::name);
  if (kind == kKinds.end())
    throw Error(ErrorKind::usage, "there is no corpus of the kind '" + std::string(kind_name) + "'");
  std::mt19937_64 random(seed);
  const std::vector<std::string> words = invent_words(*kind, random);
  std::string text;
  for (std::uint64_t written = 0; written < bytes; written += text.size()) {
    text.clear();
    while (text.size() < std::min<std::uint64_t>(1 << 20, bytes - written)) {
      for (std::size_t left = 1 + random() % (2 * kind->words_per_line); left > 0; --left) {
        text.append(words[draw_rank(random, words.size())]).append(left > 1 ? kind->space : kind->line_end);
      }
    }
    write(text);
  }
}

}  // namespace lmprep::cli
