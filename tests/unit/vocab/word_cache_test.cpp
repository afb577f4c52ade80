#include "vocab/word_cache.hpp"

#include <doctest/doctest.h>

#include <map>
#include <random>
#include <string>

namespace lmprep::testing {
namespace {

/// Of every length around a key's, from two letters and NUL, so that many differ in one byte or by padding.
std::vector<std::string> similar_words(std::mt19937& random) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < 400; ++i) {
    std::string& word = words.emplace_back(1 + i % 20, 'a');
    word[random() % word.size()] = random() % 2 == 0 ? 'b' : '\0';
  }
  return words;
}

TEST_CASE("a word cache of any size counts as a map does, with every kernel and in batches of any length") {
  std::mt19937 random(1);
  const std::vector<std::string> words = similar_words(random);
  for (const Kernel kernel : supported_kernels()) {
    for (const std::size_t cache_bytes : {64, 4096, 1 << 20}) {
      WordTable table;
      WordCache cache(table, kernel, cache_bytes, nullptr);
      std::map<std::string, std::int64_t> expected;
      std::size_t wrong_ids = 0;
      for (const std::size_t count : {0, 1, 63, 64, 65, 255, 256, 257, 512, 3000}) {
        Buffer<char> text;
        text.reserve(1);
        std::vector<std::uint32_t> edges;
        for (std::size_t i = 0; i < count; ++i) {
          const std::string& word = words[random() % (1 + random() % words.size())];
          ++expected[word];
          edges.push_back(static_cast<std::uint32_t>(text.size()));
          text.append(word);
          edges.push_back(static_cast<std::uint32_t>(text.size()));
        }
        std::vector<WordId> ids(count);
        cache.look_up(text.data(), edges, ids.data());
        for (std::size_t i = 0; i < count; ++i) {
          const std::string_view word(text.data() + edges[2 * i], edges[2 * i + 1] - edges[2 * i]);
          wrong_ids += table.word(ids[i]) == word ? 0 : 1;
        }
      }
      cache.flush();
      std::map<std::string, std::int64_t> counted;
      for (WordId id = 0; id < table.id_bound(); ++id) {
        if (table.count(id) != 0) counted.emplace(table.word(id), table.count(id));
      }
      CHECK(wrong_ids == 0);
      CHECK((counted == expected));
    }
  }
}

}  // namespace
}  // namespace lmprep::testing
