#include "output/remap.hpp"

#include <doctest/doctest.h>

#include <random>

namespace lmprep::testing {
namespace {

TEST_CASE("packed ids become the tokens that plain ids do, however many of them are wide") {
  constexpr WordId kWords = 200'000;
  std::mt19937 random(2);
  std::vector<TokenId> final_ids(kWords);
  for (WordId id = 0; id < kWords; ++id) final_ids[id] = id % 50 == 7 ? id | kReplacedFlag : kWords - id;

  for (const unsigned wide_percent : {0, 3, 30, 90}) {
    Buffer<WordId> ids;
    std::vector<std::uint32_t> line_ends;
    std::vector<TokenId> expected;
    for (std::uint32_t i = 0; i < 5000; ++i) {
      while (random() % 6 == 0) {
        line_ends.push_back(i);
        expected.push_back(kEos);
      }
      const WordId id =
          random() % 100 < wide_percent ? 65536 + random() % (kWords - 65536) : random() % 65536;
      ids.push_back(id);
      expected.push_back(id % 50 == 7 ? kUnk : kWords - id);
    }
    IdPacker packer(choose_kernel(""));
    const PackedShape shape = packer.measure(ids);
    Buffer<char> stored(shape.bytes());
    packer.pack(ids, stored.data());
    const PackedIds packed(stored.data(), shape);

    Buffer<WordId> unpacked;
    packed.append_to(unpacked);
    CHECK(std::ranges::equal(unpacked, ids));
    Buffer<TokenId> tokens;
    Remapper remapper;
    remapper.remap(packed, line_ends, final_ids.data(), tokens);
    CHECK(std::ranges::equal(tokens, expected));
    CHECK(remapper.replaced() == std::ranges::count(expected, kUnk));
  }
}

}  // namespace
}  // namespace lmprep::testing
