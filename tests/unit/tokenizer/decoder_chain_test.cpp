#include "tokenizer/decoding/decoder_chain.hpp"

#include <doctest/doctest.h>

#include <random>

#include "base/plain_threads.hpp"

namespace lmprep {
namespace {

/// Tokens that some decoder treats specially. The id after them is not in use.
std::vector<std::string> awkward_tokens() {
  return {"a",
          "\u2581",
          "\u2581\u2581",
          "\u2581the",
          "##ing",
          "##",
          ".",
          "n't",
          "x</w>",
          "</w>",
          "<s>",
          "<unk>",
          " b ",
          "\u0120\u00E7",
          "\u012E",
          "<0xE7>",
          "<0x8C>",
          "<0xAB>",
          "<0x20>",
          "<0x41>",
          "\u2581<0xE7>",
          "\xAB",
          "\u732B ",
          std::string(16, 'c'),
          std::string(17, 'd'),
          std::string(300, 'e')};
}

TokenDecoders seeded_decoders(std::mt19937& random) {
  const auto toss = [&] { return random() % 2 == 0; };
  const std::vector<TokenDecoders> kinds = {
      make_byte_level_decoders(),
      {make_byte_fallback_decoder()},
      {make_fusing_decoder()},
      {make_spacing_decoder()},
      {make_stripping_decoder(" ", random() % 3, random() % 2)},
      {make_metaspace_decoder("\u2581", toss())},
      {make_wordpiece_decoder("##", toss())},
      {make_suffix_decoder("</w>")},
      {make_sentencepiece_decoder({{"<s>"}, "<unk>", " ? ", toss(), toss(), toss()})},
  };
  // Only SentencePiece's own files have its decoder, and they have no other.
  if (random() % 4 == 0) return kinds.back();
  TokenDecoders decoders;
  for (auto left = random() % 5; left != 0; --left) {
    const TokenDecoders& kind = kinds[random() % (kinds.size() - 1)];
    decoders.insert(decoders.end(), kind.begin(), kind.end());
  }
  return decoders;
}

TEST_CASE("the table gives the text that the decoders give") {
  const std::vector<std::string> tokens = awkward_tokens();
  const auto symbols = static_cast<std::uint32_t>(tokens.size() + 1);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300; ++round) {
    const TokenDecoders decoders = seeded_decoders(random);
    const DecoderChain chain(decoders, symbols, [&](std::uint32_t id) {
      return id < tokens.size() ? std::optional(tokens[id]) : std::nullopt;
    });
    for (int text = 0; text < 60; ++text) {
      std::vector<std::uint32_t> ids;
      for (auto left = random() % 6; left != 0; --left) {
        ids.push_back(static_cast<std::uint32_t>(random() % symbols));
        if (random() % 8 == 0) ids.insert(ids.end(), {15, 16, 17});       // a character's bytes
        if (random() % 30 == 0) ids.insert(ids.end(), {15, 10, 16, 17});  // and with <s> between them
      }
      std::string found = "before";
      std::string expected = found;
      chain.append(ids, found);
      chain.append_step_by_step(ids, expected);
      REQUIRE(found == expected);
    }
  }
}

TEST_CASE("threads share a table that has no room for all texts") {
  constexpr std::uint32_t kListed = 500;
  const auto text_of = [](std::uint32_t id) {
    return std::string(id % 300, static_cast<char>('a' + id % 26));
  };
  const TextTable table({.ids = kListed, .ids_at_once = 8},
                        [&](std::uint32_t id, TokenPlace /*place*/) { return TokenText{text_of(id)}; });
  std::vector<std::uint32_t> ids;
  std::string expected;
  for (std::uint32_t i = 0; i < 3 * kListed; ++i) expected += text_of(ids.emplace_back(i % (kListed + 9)));
  std::vector<std::string> found(8);
  run_on_plain_threads(4, found.size(),
                       [&](std::size_t, std::size_t task) { table.append(ids, found[task]); });
  for (const std::string& text : found) CHECK(text == expected);
}

}  // namespace
}  // namespace lmprep
