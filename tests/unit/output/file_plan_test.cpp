#include <doctest/doctest.h>

#include <vector>

#include "base/bytes.hpp"
#include "unit/output/planned_bytes.hpp"

namespace lmprep::testing {
namespace {

std::string stored_numbers(const std::vector<std::uint64_t>& numbers) {
  return std::string(bytes_of(numbers));
}

TEST_CASE("any range of a plan can be made alone, even from within a number") {
  const Scratch scratch;
  const std::string letters = scratch.write("letters", "abcdefgh");
  const std::string numbers = scratch.write("numbers", "odd" + stored_numbers({0, 0xFFFF'FFFF, 7}));
  FilePlan plan;
  plan.append_literal("head");
  plan.append_copy(letters, 2, 3);
  plan.append_copy(scratch.path("never opened"), 0, 0);
  plan.append_literal("");
  plan.append_copy(numbers, 3, 24, 0x101);
  plan.append_copy(letters, 7, 1);
  const std::string expected = "headcde" + stored_numbers({0x101, 0x1'0000'0100, 0x108}) + "h";
  REQUIRE(plan.bytes() == expected.size());
  for (std::size_t begin = 0; begin <= expected.size(); ++begin) {
    for (std::size_t end = begin; end <= expected.size(); ++end)
      CHECK(planned_bytes(plan, begin, end) == expected.substr(begin, end - begin));
  }
}

TEST_CASE("a range draws only on the segments that it overlaps") {
  FilePlan plan;
  for (const char* literal : {"ab", "cd", "ef"}) plan.append_literal(literal);
  CHECK(plan.segments_within(1, 5).size() == 3);
  REQUIRE(plan.segments_within(2, 4).size() == 1);
  CHECK(plan.segments_within(2, 4).front().literal == "cd");
  CHECK(plan.segments_within(6, 9).empty());
}

TEST_CASE("a plan's pieces join up across its runs") {
  const Scratch scratch;
  std::string block(kMiB + 3, ' ');
  for (std::size_t at = 0; at < block.size(); at += 251) block[at] = static_cast<char>(at);
  const std::string path = scratch.write("block", block);
  FilePlan plan;
  std::string expected;
  for (int copy = 0; copy < 17; ++copy) {
    plan.append_copy(path, 0, block.size());
    expected += block;
  }
  CHECK((planned_bytes(plan, 5, expected.size()) == expected.substr(5)));
}

TEST_CASE("a plan whose source has become short is an error") {
  const Scratch scratch;
  FilePlan plan;
  plan.append_copy(scratch.write("short", "abc"), 0, 4);
  CHECK(error_of([&] { planned_bytes(plan); }).has_value());
}

}  // namespace
}  // namespace lmprep::testing
