// The whole job against the reference, on seeded text that is hard on every boundary.
#include <doctest/doctest.h>

#include <random>

#include "lmprep/preprocess.hpp"
#include "reference.hpp"
#include "support.hpp"

namespace lmprep::testing {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  template <class List>
  auto pick(const List& list) {
    return list[below(list.size())];
  }

  std::string text(std::size_t words, std::size_t distinct) {
    std::vector<std::string> vocabulary = {"<s>",   "<pad>",          "</s>",
                                           "<unk>", "madeupword0000", "madeupword0002"};
    while (vocabulary.size() < distinct) vocabulary.push_back(word());
    std::string out = "start";  // no mark, and nothing that looks like UTF-16
    for (std::size_t i = 0; i < words; ++i) {
      for (std::size_t n = 1 + below(8) / 6; n > 0; --n)
        out += below(3) == 0 ? pick(reference::kSeparators) : pick(kCommonSeparators);
      out += vocabulary[below(1 + below(vocabulary.size()))];
    }
    return out + std::string(below(2) == 0 ? "" : pick(reference::kSeparators));
  }

  Resources resources() {
    return {pick(std::array{1, 2, 3, 7, 48}), true, pick(available_kernels()),
            pick(std::array<std::size_t, 6>{1, 8, 60, 64, 1000, 0})};
  }

 private:
  static constexpr std::array<std::string_view, 5> kCommonSeparators = {" ", " ", " ", "\n", "\r\n"};
  // The wide ones are neighbours of separators, and share their first bytes.
  static constexpr std::array<std::string_view, 15> kLetters = {"a",      "b",      std::string_view("\0", 1),
                                                                "\x1B",   "\x7F",   "\u0084",
                                                                "\u00A1", "\u1681", "\u200B",
                                                                "\u2027", "\u2060", "\u3001",
                                                                "\uFEFF", "я",      "\U0001F600"};

  std::string word() {
    std::string out(pick(std::array<std::size_t, 8>{0, 0, 0, 7, 11, 14, 15, 70}), 'p');
    if (below(200) == 0) out.append(3000, 'q');
    for (std::size_t n = 1 + below(3); n > 0; --n) out += pick(kLetters);
    return out;
  }

  std::mt19937_64 engine_;
};

PreprocessOptions options_for(const Scratch& scratch, std::string_view train, Resources resources = {}) {
  PreprocessOptions options;
  options.trainpref = scratch.write("train.txt", train);
  options.destdir = scratch.path("out");
  options.only_source = options.overwrite = true;
  options.resources = std::move(resources);
  return options;
}

void check_against_reference(const Scratch& scratch, const PreprocessOptions& options,
                             const std::string& train, const std::string& valid) {
  const auto dictionary = reference::build_dictionary(reference::split(train), options.thresholdsrc,
                                                      options.nwordssrc, options.padding_factor);
  const reference::Dataset expected_train = reference::encode(reference::split(train), dictionary);
  const reference::Dataset expected_valid = reference::encode(reference::split(valid), dictionary);
  const PreprocessReport report = preprocess(options);
  const std::map<std::string, std::string> expected = {{"dict.txt", dictionary.file},
                                                       {"train.bin", expected_train.bin},
                                                       {"train.idx", expected_train.idx},
                                                       {"valid.bin", expected_valid.bin},
                                                       {"valid.idx", expected_valid.idx}};
  CHECK((scratch.files("out") == expected));
  CHECK(report.datasets.at(0).replaced == expected_train.replaced);
  CHECK(report.datasets.at(1).replaced == expected_valid.replaced);
  CHECK(report.timings.workers == options.resources.workers);
}

TEST_CASE("any text, workers, chunk size and kernel give the reference's bytes") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Scratch scratch;
    const std::string train = dice.text(dice.below(400), 8 + dice.below(80));
    const std::string valid = dice.text(dice.below(60), 20);
    PreprocessOptions options = options_for(scratch, train, dice.resources());
    options.validpref = scratch.write("valid.txt", valid);
    options.thresholdsrc = dice.pick(std::array{0, 0, 2, 5});
    options.nwordssrc = dice.pick(std::array{-1, -1, 3, 20});
    options.padding_factor = dice.pick(std::array{8, 1, 5});
    check_against_reference(scratch, options, train, valid);

    options.srcdict = scratch.path("out/dict.txt");
    options.resources = dice.resources();
    options.exact_fairseq = true;  // the first word of the dictionary may begin with U+FEFF
    check_against_reference(scratch, options, train, valid);
  }
}

TEST_CASE(
    "a vocabulary past 16 bits, with small caches and ids spilled to disk, gives the reference's bytes") {
  std::string train;
  std::string valid;
  for (int i = 0; i < 70'000; ++i) {
    train += std::to_string(i % 7 == 0 ? i * 1'000'000'000'000LL : i) + (i % 9 == 0 ? "\nthe " : " ");
    valid += std::to_string(-i) + " ";  // more unknown words than the table remembers
  }
  for (int i = 0; i < 70'000; ++i) train += i % 9 == 0 ? std::to_string(69'999 - i % 500) + "\n" : "a ";
  train.append(600'000, '\n');
  const Scratch scratch;
  PreprocessOptions options =
      options_for(scratch, train, {.workers = 1, .chunk_bytes = 30'000, .memory_bytes = 1 << 20});
  options.validpref = scratch.write("valid.txt", valid);
  check_against_reference(scratch, options, train, valid);
}

TEST_CASE("the first invalid byte is reported, however the text is divided") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Scratch scratch;
    const std::string good = dice.text(dice.below(200), 30) + " x";
    const std::string bad =
        dice.pick(std::array{"\xFF", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x80 ", "\xC2 "});
    std::string text = good + bad;
    for (int i = 0; i < 5; ++i) text.append(dice.text(40, 30)).append("\xFE");
    const auto error = error_of([&] { preprocess(options_for(scratch, text, dice.resources())); });
    REQUIRE(error);
    CHECK(error->message().line == reference::split(good).size());
    CHECK(error->message().path == scratch.path("train.txt"));
    CHECK(scratch.files("out").empty());
  }
}

TEST_CASE("a token may have 16 MiB and no more") {
  const Scratch scratch;
  const std::string longest(16 << 20, 'x');
  preprocess(options_for(scratch, "a\nb " + longest + " c\n"));
  CHECK(read_file(scratch.path("out/dict.txt")).find("\n" + longest + " 1\n") != std::string::npos);
  for (const std::size_t more : {1, 9 << 20}) {
    const auto error = error_of(
        [&] { preprocess(options_for(scratch, "a\nb " + longest + std::string(more, 'x') + " c\n")); });
    REQUIRE(error);
    CHECK(error->message().line == 2);
    CHECK(error->message().text.find("16 MiB") != std::string::npos);
  }
}

TEST_CASE("a stop ends the job and publishes nothing") {
  const Scratch scratch;
  std::stop_source source;
  const Monitor monitor{
      .on_progress = [&](const Progress& progress) { progress.done_bytes > 0 && source.request_stop(); },
      .stop = source.get_token()};
  const auto error = error_of(
      [&] { preprocess(options_for(scratch, Dice(1).text(500, 20), {.chunk_bytes = 64}), monitor); });
  REQUIRE(error);
  CHECK(error->kind() == ErrorKind::stopped);
  CHECK(scratch.files("out").empty());
}

TEST_CASE("an input that changes size while it is read is an error") {
  for (const std::uintmax_t new_size : {1000, 100'000}) {
    const Scratch scratch;
    const PreprocessOptions options =
        options_for(scratch, std::string(50'000, '\n'), {.workers = 1, .chunk_bytes = 64});
    const Monitor monitor{.on_progress = [&](const Progress& progress) {
      if (progress.done_bytes == 64) std::filesystem::resize_file(options.trainpref, new_size);
    }};
    const auto error = error_of([&] { preprocess(options, monitor); });
    REQUIRE(error);
    CHECK(error->message().text.find("changed size") != std::string::npos);
  }
}

TEST_CASE("workers are capped at the CPUs unless oversubscribed") {
  const Scratch scratch;
  CHECK(preprocess(options_for(scratch, "a\n", {.workers = 48})).timings.workers ==
        std::min(48, available_cpus()));
  CHECK(preprocess(options_for(scratch, "a\n", {.workers = 48, .oversubscribe = true})).timings.workers ==
        48);
}

}  // namespace
}  // namespace lmprep::testing
