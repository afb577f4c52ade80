#include <doctest/doctest.h>

#include <map>
#include <numeric>
#include <random>

#include "jobs/select/choice/duplicates.hpp"
#include "jobs/select/choice/mixing.hpp"
#include "jobs/select/words/minhash.hpp"
#include "jobs/select/words/test_index.hpp"
#include "output/gather/buckets.hpp"

namespace lmprep {
namespace {

std::vector<std::uint64_t> hashes_of_text(std::string_view text) {
  WordHashes words;
  Buffer<WordTraits> traits;
  WordHasher().hash_text(text, words, traits);
  REQUIRE(traits.size() == words.size());
  return {words.begin(), words.end()};
}

TEST_CASE("select: words are normalized") {
  CHECK(hashes_of_text("Don't pay $1,234.50") == hashes_of_text("don t pay 1 234 50"));
  CHECK(hashes_of_text("Straße, CAFÉ") == hashes_of_text("strasse cafe"));
  CHECK(hashes_of_text("abc日本語").size() == 4);
  CHECK(hashes_of_text("ab") != hashes_of_text("ba"));
  CHECK(hashes_of_text("a\xFF"
                       "b\xE6") == hashes_of_text("a b"));
}

TEST_CASE("select: tokens give the words of their text, wherever they cut it") {
  const Spellings spellings = {
      "",  " ",  "a",    " Bc",  "d ",   " e,",  "f g",  "1",    ".",      ",5",
      "é", "日", " 本x", "\xE6", "\x97", "\xA5", "\xCC", "\x81", "\u00AD", std::string(70, 'z')};
  std::mt19937 random(1);
  const TokenWords table(spellings, serial_for);
  WordHasher hasher;
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<std::uint32_t> ids(random() % 12);
    std::string text;
    for (std::uint32_t& id : ids) {
      id = static_cast<std::uint32_t>(random() % spellings.size());
      text += spellings[id];
    }
    WordHashes from_ids;
    WordHashes from_text;
    Buffer<WordTraits> traits;
    hasher.hash_ids({bytes_of(ids).data(), ids.size(), 4}, table, from_ids);
    hasher.hash_text(text, from_text, traits);
    REQUIRE_MESSAGE(std::ranges::equal(from_ids, from_text), text);
  }
}

TEST_CASE("select: every kernel gives the same bands, and the sides of a pair differ") {
  const std::vector<std::uint64_t> words = hashes_of_text("a b c d e f g h i j k l m n o p");
  const auto bands_of = [&](Kernel kernel, std::size_t side) {
    MinHasher hasher({.bands = 30}, kernel);
    hasher.add(words, side);
    const std::span<const std::uint64_t> keys = hasher.finish();
    return std::vector(keys.begin(), keys.end());
  };
  for (const Kernel kernel : supported_kernels()) CHECK(bands_of(kernel, 0) == bands_of(Kernel::portable, 0));
  CHECK(bands_of(Kernel::portable, 0)[0] != bands_of(Kernel::portable, 1)[0]);
}

TEST_CASE("select: a run that occurs many times is held once, with its first source") {
  const std::vector<std::uint64_t> same(400'000, hashes_of_text("a")[0]);
  std::vector<std::uint16_t> lengths(same.size());
  std::fill_n(lengths.begin(), 199'000, 13);
  std::fill_n(lengths.begin() + 200'000, 199'000, 13);
  const TestIndex index({same, lengths, {{0, {0, 1}}, {200'000, {0, 2}}}});
  WordRuns runs(index.longest());
  CHECK(index.find(std::span(same).first(13), runs).value().line == TestLine{0, 1});
  CHECK(!index.find(std::span(same).first(12), runs));
}

TEST_CASE("select: linked rows are known by their first reference, or else by their first") {
  LinkedRows linked(8, 6);
  linked.link(4, 5);
  linked.link(3, 1);
  linked.link(5, 3);
  CHECK(linked.head_of(4) == 1);
  CHECK(linked.head_of(2) == 2);
  linked.link(7, 4);
  CHECK(linked.head_of(1) == 7);
  linked.link(3, 6);
  CHECK(linked.head_of(7) == 6);
}

TEST_CASE("select: the shuffle gives each order of four rows equally often") {
  constexpr int kEach = 1000;
  std::map<std::array<std::uint64_t, 4>, int> counts;
  for (int seed = 0; seed < 24 * kEach; ++seed) {
    const NumberArray positions = shuffled_positions(4, static_cast<std::uint64_t>(seed));
    ++counts[{positions[0], positions[1], positions[2], positions[3]}];
  }
  REQUIRE(counts.size() == 24);
  double chi_squared = 0;
  for (const auto& entry : counts)
    chi_squared += (entry.second - kEach) * (entry.second - kEach) / double{kEach};
  CHECK(chi_squared < 49.7);  // exceeded once in a thousand times, with 23 degrees of freedom
}

TEST_CASE("select: positions are those of Fisher and Yates, also where a random number is passed over") {
  constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;
  constexpr std::uint64_t kStateOfLargest = 0xCF9A04AFFA6BADC0;
  REQUIRE(scramble(kStateOfLargest) == UINT64_MAX);
  for (const std::uint64_t steps : {1U, 2U, 70U, 196U, 197U, 198U, 199U}) {
    const std::uint64_t seed = kStateOfLargest - steps * kStep;
    std::vector<std::uint64_t> rows(200);
    std::iota(rows.begin(), rows.end(), 0);
    std::uint64_t state = seed;
    for (std::uint64_t count = rows.size(); count > 1;) {
      const std::uint64_t number = scramble(state += kStep);
      if (number > UINT64_MAX - (UINT64_MAX % count + 1) % count) continue;
      std::swap(rows[count - 1], rows[number % count]);
      --count;
    }
    const NumberArray positions = shuffled_positions(rows.size(), seed);
    for (std::uint64_t position = 0; position < rows.size(); ++position)
      REQUIRE(positions[rows[position]] == position);
  }
}

TEST_CASE("select: the numbers of rows may pass 2^32") {
  NumberArray numbers(2, 15'000'000'000);
  numbers.set(0, 14'999'999'999);
  numbers.set(1, 7);
  CHECK(numbers[0] == 14'999'999'999);
  CHECK(numbers[1] == 7);
}

TEST_CASE("select: any bytes can be checked as a bucket") {
  const RowForm form{.tracks = {{.width = 2}}, .keeps_sentences = true, .has_metadata = true};
  const std::vector<std::uint32_t> sound = {0, 2, 1, 0x00070005, 0, 0, 1, 0, 2, 0x7D7B};
  CHECK(checksum_of_bucket(bytes_of(sound), form));
  for (const std::size_t cut : {12, 32, 36}) CHECK(!checksum_of_bucket(bytes_of(sound).substr(0, cut), form));
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<std::uint32_t> words(random() % 12);
    for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random() >> (random() % 2 * 29));
    REQUIRE(checksum_of_bucket(bytes_of(words), form) != checksum_of_bucket(bytes_of(sound), form));
  }
}

}  // namespace
}  // namespace lmprep
