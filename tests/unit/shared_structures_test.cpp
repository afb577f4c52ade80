// What workers share, driven by plain threads, whose synchronisation ThreadSanitizer can see.
#include <doctest/doctest.h>

#include <random>
#include <thread>

#include "base/hash.hpp"
#include "io/digest.hpp"
#include "scan/word_encoder.hpp"
#include "text/splitter.hpp"
#include "vocab/ranking.hpp"

namespace lmprep::testing {
namespace {

void on_threads(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = 0; (i = next++) < count;) body(i);
    });
  }
}

TEST_CASE("threads: caches that evict all the time count exactly, and rank in order") {
  constexpr std::size_t kWords = 12'000;
  constexpr std::size_t kThreads = 8;
  const auto word_of = [](std::size_t i) { return std::string(i % 3 * 9, 'w') + std::to_string(i); };
  Buffer<char> text;
  for (std::size_t i = 0; i < 2 * kWords + kWords / 2; ++i) text.append(word_of(i % kWords) + " ");
  pad_with_spaces(text);

  WordTable table;
  std::vector<IdChunk> chunks(kThreads);
  on_threads(kThreads, [&](std::size_t thread) {
    const auto encoder = std::make_unique<WordEncoder>(table, choose_kernel(""), 4096);
    encoder->encode_padded(bytes_of(text), chunks[thread]);
    encoder->finish();
  });
  for (const IdChunk& chunk : chunks) CHECK(bytes_of(chunk.ids) == bytes_of(chunks[0].ids));

  std::vector<std::pair<std::int64_t, std::string>> expected;
  for (std::size_t i = 0; i < kWords; ++i)
    expected.emplace_back((i < kWords / 2 ? -3 : -2) * std::int64_t{kThreads}, word_of(i));
  std::ranges::sort(expected);
  decltype(expected) ranked;
  for (const WordId id : rank_words(table, 1, 1, on_threads))
    ranked.emplace_back(-table.count(id), table.word(id));
  CHECK((ranked == expected));
}

TEST_CASE("threads: a digest does not depend on the pieces or their order") {
  std::mt19937 random(1);
  std::string content(5 * kDigestBlockBytes + 123, '\0');
  for (char& byte : content) byte = static_cast<char>(random());
  Digest expected{content.size(), 0};
  for (std::size_t block = 0; block < 6; ++block) {
    expected.hash +=
        hash_block(std::string_view(content).substr(block * kDigestBlockBytes, kDigestBlockBytes), block);
  }
  for (const std::size_t piece : {100, 16'384, 40'000}) {
    const Slices slices{content.size(), piece};
    Digester digester;
    on_threads(slices.count(), [&](std::size_t i) {
      const std::size_t offset = slices.begin(slices.count() - 1 - i);
      digester.add(offset, std::string_view(content).substr(offset, piece));
    });
    CHECK(digester.finish() == expected);
  }
}

TEST_CASE("counts past 32 bits keep their order") {
  WordTable table;
  WordTable::Supply& supply = table.new_supply();
  std::int64_t count = (std::int64_t{1} << 32) - 3;
  for (const std::string_view word : {"a", "b", "c", "d", "e"})
    table.count(table.add(word, hash_word(word), supply)) = count++;
  std::string order;
  for (const WordId id : rank_words(table, 1, 1, serial_for)) order += table.word(id);
  CHECK(order == "edcba");
}

TEST_CASE("words with one hash stay apart") {
  WordTable table;
  WordTable::Supply& supply = table.new_supply();
  const WordId first = table.add("left", 42, supply);
  const WordId second = table.add("right", 42, supply);
  CHECK(first != second);
  CHECK(table.find("left", 42) == first);
  CHECK(table.find("right", 42) == second);
  CHECK(table.find("other", 42) == kUnlisted);
}

}  // namespace
}  // namespace lmprep::testing
