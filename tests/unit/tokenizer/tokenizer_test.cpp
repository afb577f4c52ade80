#include "lmprep/tokenizer.hpp"

#include <doctest/doctest.h>

#include <random>
#include <thread>

#include "base/plain_threads.hpp"
#include "support.hpp"
#include "tokenizer/piece_table.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {
namespace {

std::string small_model(const std::string& name) {
  return LMPREP_SOURCE_DIR "/tests/subwords/models/" + name;
}

/// Words of all sizes, many of which come again.
std::vector<std::string> seeded_sentences(std::size_t count) {
  const std::vector<std::string> atoms = {"the",    "ing",    " ", " ", "e", "A",
                                          "\u732B", "\u00E9", ",", "7", "\n"};
  std::mt19937 random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<std::string> sentences(count);
  for (std::string& sentence : sentences) {
    for (auto left = random() % 200; left != 0; --left) sentence += atoms[random() % atoms.size()];
  }
  return sentences;
}

EncodedTexts encode_with(const LoadedTokenizer& tokenizer, const EncoderOptions& options,
                         const std::vector<std::string>& texts) {
  MarkedText marked;
  for (const std::string& text : texts) marked.add(text);
  EncodedTexts encoded;
  tokenizer.make_encoder(options)->encode(marked, encoded);
  return encoded;
}

TEST_CASE("tokenizer: the size of the cache changes no id") {
  const std::vector<std::string> texts = seeded_sentences(200);
  for (const char* name :
       {"gpt2.json", "llama2.json", "t5.json", "bert.json", "tekken.json", "mapped.model"}) {
    const auto tokenizer = load_tokenizer(small_model(name));
    const EncodedTexts uncached = encode_with(*tokenizer, {.cache_bytes = 0}, texts);
    for (const std::size_t bytes : {4 * kKiB, 4 * kMiB})
      CHECK_MESSAGE(
          std::ranges::equal(encode_with(*tokenizer, {.cache_bytes = bytes}, texts).ids, uncached.ids), name);
  }
}

TEST_CASE("tokenizer: a piece that the memory cannot hold is refused, with the number of its text") {
  const auto tokenizer = load_tokenizer(small_model("gpt2.json"));
  std::string run;
  while (run.size() < 200'000) run += "er";
  const auto error = testing::error_of([&] { encode_with(*tokenizer, {.memory_bytes = kMiB}, {"a", run}); });
  REQUIRE(error);
  CHECK(error->kind() == ErrorKind::memory);
  CHECK(error->message().line == 2);
}

TEST_CASE("tokenizer: every format obeys a stop") {
  std::stop_source stop;
  stop.request_stop();
  for (const char* name :
       {"gpt2.json", "regex.json", "t5.json", "bert.json", "mapped.model", "chars.model"}) {
    const auto tokenizer = load_tokenizer(small_model(name));
    const auto error =
        testing::error_of([&] { encode_with(*tokenizer, {.stop = stop.get_token()}, {"a b"}); });
    CHECK_MESSAGE((error && error->kind() == ErrorKind::stopped), name);
  }
}

TEST_CASE("tokenizer: a batch names the first text that is not UTF-8") {
  std::vector<std::string> texts(3000, std::string(100, ' '));
  texts[1700] = "ab\xFF";
  texts[2900] = "\xC3";
  const auto error = testing::error_of([&] { Tokenizer(small_model("gpt2.json")).encode_batch(texts); });
  REQUIRE(error);
  CHECK(error->message().text == "texts[1700]: invalid UTF-8 at byte 2");
}

TEST_CASE("piece table: it gives back what it took, and refuses when it is full") {
  PieceTable::Width width = PieceTable::Width::narrow;
  SUBCASE("narrow") {}
  SUBCASE("wide") { width = PieceTable::Width::wide; }
  PieceTable table(4 * kKiB, width);
  std::size_t taken = 0;
  for (std::uint32_t number = 0; number < 500; ++number) {
    const std::string text = std::to_string(number) + std::string(40, ' ');
    const std::string_view fragment = std::string_view(text).substr(0, number % 2 == 0 ? 5 : 20);
    const PieceTable::Key key = PieceTable::key_of_fragment(fragment);
    const std::vector<std::uint32_t> ids(number % 9, number % 5 == 0 ? 70'000 + number : number);
    std::array<std::uint32_t, 16> out{};
    REQUIRE(table.find(key) == nullptr);
    if (!table.remember(key, fragment, ids)) continue;
    ++taken;
    CHECK(std::vector(out.data(), table.recall(*table.find(key), key, fragment, out.data())) == ids);
    if (key.is_hashed())
      CHECK(table.recall(*table.find(key), key, std::string(20, 'x'), out.data()) == nullptr);
  }
  CHECK(taken > 30);
  CHECK(taken <= 64);
}

TEST_CASE("threads: a tokenizer's threads share its cache, and give the ids of one") {
  const std::vector<std::string> texts = seeded_sentences(2000);
  const EncodedTexts expected = encode_with(*load_tokenizer(small_model("gpt2.json")), {}, texts);
  const Tokenizer tokenizer(small_model("gpt2.json"));
  std::vector<std::vector<std::uint32_t>> singly(texts.size());
  {
    const std::jthread other(
        [&] { CHECK(std::ranges::equal(tokenizer.encode_batch(texts).ids(), expected.ids)); });
    run_on_plain_threads(3, texts.size(),
                         [&](std::size_t, std::size_t i) { singly[i] = tokenizer.encode(texts[i]); });
  }
  for (std::size_t i = 0; i < texts.size(); ++i) REQUIRE(std::ranges::equal(singly[i], expected.of(i)));
}

}  // namespace
}  // namespace lmprep
