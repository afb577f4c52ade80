#include <doctest/doctest.h>

#include <vector>

#include "base/bytes.hpp"
#include "unit/store/recipes.hpp"

namespace lmprep::testing {
namespace {

std::string stored_numbers(const std::vector<std::uint64_t>& numbers) {
  return std::string(bytes_of(numbers));
}

TEST_CASE("any range of a recipe can be made alone, even from within a number") {
  const Scratch scratch;
  const std::string letters = scratch.write("letters", "abcdefgh");
  const std::string numbers = scratch.write("numbers", "odd" + stored_numbers({0, 0xFFFF'FFFF, 7}));
  FileRecipe recipe;
  recipe.append_literal("head");
  recipe.append_copy(letters, 2, 3);
  recipe.append_copy(scratch.path("never opened"), 0, 0);
  recipe.append_literal("");
  recipe.append_copy(numbers, 3, 24, 0x101);
  recipe.append_copy(letters, 7, 1);
  const std::string expected = "headcde" + stored_numbers({0x101, 0x1'0000'0100, 0x108}) + "h";
  REQUIRE(recipe.bytes() == expected.size());
  for (std::size_t begin = 0; begin <= expected.size(); ++begin) {
    for (std::size_t end = begin; end <= expected.size(); ++end)
      CHECK(follow_recipe(recipe, begin, end) == expected.substr(begin, end - begin));
  }
}

TEST_CASE("a range draws only on the segments that it overlaps") {
  FileRecipe recipe;
  for (const char* literal : {"ab", "cd", "ef"}) recipe.append_literal(literal);
  CHECK(recipe.segments_within(1, 5).size() == 3);
  REQUIRE(recipe.segments_within(2, 4).size() == 1);
  CHECK(recipe.segments_within(2, 4).front().literal == "cd");
  CHECK(recipe.segments_within(6, 9).empty());
}

TEST_CASE("a recipe's pieces join up across its runs") {
  const Scratch scratch;
  std::string block(kMiB + 3, ' ');
  for (std::size_t at = 0; at < block.size(); at += 251) block[at] = static_cast<char>(at);
  const std::string path = scratch.write("block", block);
  FileRecipe recipe;
  std::string expected;
  for (int copy = 0; copy < 17; ++copy) {
    recipe.append_copy(path, 0, block.size());
    expected += block;
  }
  CHECK((follow_recipe(recipe, 5, expected.size()) == expected.substr(5)));
}

TEST_CASE("a recipe whose source has become short is an error") {
  const Scratch scratch;
  FileRecipe recipe;
  recipe.append_copy(scratch.write("short", "abc"), 0, 4);
  CHECK(error_of([&] { follow_recipe(recipe); }).has_value());
}

}  // namespace
}  // namespace lmprep::testing
