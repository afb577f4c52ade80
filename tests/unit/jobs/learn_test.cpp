#include "lmprep/learn.hpp"

#include <doctest/doctest.h>

#include "jobs/learn/merge_learner.hpp"
#include "support.hpp"
#include "tokenizer/codes/codes.hpp"

namespace lmprep {
namespace {

using CountedLetters = std::vector<std::pair<std::string, std::int64_t>>;

/// All merges, as `left right` with commas between. Letters are numbered as they come.
std::string all_merges_of(const CountedLetters& pieces, Ties ties) {
  Symbols symbols;
  MergeLearner learner(symbols, ties, 1, 0);
  for (const auto& [piece, count] : pieces) {
    std::vector<Symbol> spelled;
    for (const char letter : piece) spelled.push_back(symbols.intern({letter}));
    learner.add_piece(spelled, count);
  }
  std::string merges;
  while (const auto merge = learner.merge_next())
    merges += symbols.text(merge->left) + " " + symbols.text(merge->right) + ",";
  return merges;
}

std::string segmented(const std::string& codes, std::string_view line) {
  const Codes parsed({"codes", codes});
  std::string out;
  WordSegmenter(parsed, {}).append_line(line, out);
  return out;
}

TEST_CASE("learning: overlaps count, and merge from the left") {
  CHECK(all_merges_of({{"bc", 1}, {"aaa", 1}}, Ties::smallest_numbers) == "a a,b c,aa a,");
}

TEST_CASE("learning: each tool has its own ties") {
  CHECK(all_merges_of({{"ab", 2}, {"cd", 2}}, Ties::smallest_numbers) == "a b,c d,");
  CHECK(all_merges_of({{"ab", 2}, {"cd", 2}}, Ties::greatest_texts) == "c d,a b,");
}

TEST_CASE("learning: counts go past 32 bits") {
  const std::int64_t half = std::int64_t{1} << 31;
  const CountedLetters pieces = {
      {"ab", 5}, {"cd", half}, {"ef", half}, {"efg", half + 1}, {"hi", half << 20}};
  CHECK(all_merges_of(pieces, Ties::smallest_numbers) == "h i,e f,ef g,c d,a b,");
}

TEST_CASE("learning: both phases show progress, and the second can be stopped") {
  const testing::Scratch scratch;
  LearnBpeOptions options{.input = {scratch.write("in", "abcd abcd\n")},
                          .input_format = InputFormat::lines,
                          .type = BpeType::codes,
                          .merges = 3,
                          .output = scratch.path("out/codes")};
  std::map<std::string, std::uint64_t> done;
  learn_bpe(options,
            {.on_progress = [&](const Progress& now) { done[std::string(now.phase)] = now.done_bytes; }});
  CHECK(done["scan"] == 10);
  CHECK(done["learn"] == 3);
  CHECK(scratch.files("out").at("codes") == "#version: 0.2\nc d</w>\nb cd</w>\na bcd</w>\n");

  std::stop_source stop;
  const auto stop_at_merges = [&](const Progress& now) {
    if (now.phase == kLearningPhase) stop.request_stop();
  };
  options.output = scratch.path("out/other");
  const Monitor monitor{.on_progress = stop_at_merges, .stop = stop.get_token()};
  CHECK(testing::error_of([&] { learn_bpe(options, monitor); }).value().kind() == ErrorKind::stopped);
  CHECK(scratch.files("out").size() == 1);
}

TEST_CASE("codes: the header and the counts tell where a word's end stands") {
  CHECK(segmented("a b\nab </w>\n", " ab  abc ") == " ab ab@@ c ");
  CHECK(segmented("#version: 0.2\na b\n", "ab abc") == "a@@ b ab@@ c");
  CHECK(segmented("a b 7\n", "ab abc") == "a@@ b ab@@ c");
}

TEST_CASE("codes: all occurrences of a pair are merged before the next pair") {
  CHECK(segmented("ab a\na b\n", "abab") == "ab@@ ab");
  std::string word = "ab";
  std::string units = "ab";
  for (int i = 0; i < 100; ++i) {
    word += "ab";
    units += "@@ ab";
  }
  CHECK(segmented("ab a\na b\n", word) == units);
}

TEST_CASE("codes: a tokenizer's file is not taken for them") {
  for (const char* codes : {"#version: 0.2", "t h\n", "t h 5\r\n", "{ \"\n", "{ \"</w> 2\n", "1 0\n"})
    CHECK_MESSAGE(is_codes_file(codes), codes);
  for (const char* other : {"", "{\n", "{\"a\": 1}", "{ \"a\":1}", "IQ== 0\n", "[PAD]\n", "\n\x0e a"})
    CHECK_MESSAGE(!is_codes_file(other), other);
}

}  // namespace
}  // namespace lmprep
