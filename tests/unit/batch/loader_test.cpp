#include "lmprep/loader.hpp"

#include <doctest/doctest.h>

#include <future>
#include <iterator>
#include <random>

#include "lmprep/dataset.hpp"
#include "lmprep/writer.hpp"
#include "support.hpp"

namespace lmprep::testing {
namespace {

using Values = std::vector<std::int64_t>;

void write_sentences(const std::string& prefix, const std::vector<Values>& sentences,
                     Layout layout = Layout::mmap) {
  Writer writer({.prefix = prefix, .vocab_size = 100, .layout = layout});
  for (const Values& ids : sentences) writer.add(ids);
  writer.finish();
}

std::uint64_t tokens_in(const Epoch& epoch) {
  std::uint64_t tokens = 0;
  for (const Batch& batch : epoch) tokens += batch.ntokens;
  return tokens;
}

TEST_CASE("a block runs across shards of any layout, and starts with the token before it") {
  const Scratch scratch;
  write_sentences(scratch.path("train"), {{10, 11, 12, 13, 14, 2}});
  write_sentences(scratch.path("train1"), {});
  write_sentences(scratch.path("train2"), {{}, {15}}, Layout::lazy);
  const LanguageModelLoader loader({.data = scratch.path("")}, {.tokens_per_sample = 4});
  const Batch batch = loader.epoch(1)[0];
  CHECK(batch.id == Values{1, 0});
  CHECK(batch.target.values == Values{14, 2, 15, 1, 10, 11, 12, 13});
  CHECK(batch.src_tokens.values == Values{13, 14, 2, 1, 2, 10, 11, 12});
}

TEST_CASE("threads: the ranks of a shared loader get every token once") {
  const Scratch scratch;
  std::vector<Values> sentences;
  for (std::size_t i = 0; i < 200; ++i) sentences.emplace_back(i % 10, 4);
  for (const char* stem : {"train", "train.a-b.a", "train.a-b.b"})
    write_sentences(scratch.path(stem), sentences);
  std::uint64_t tokens = 0;
  for (const std::uint32_t rank : {0, 1, 2}) {
    const LoaderOptions options{.data = scratch.path(""), .max_tokens = 40, .rank = rank, .world_size = 3};
    for (const Loader& loader :
         std::vector<Loader>{TranslationLoader(options), LanguageModelLoader(options, {7, BreakMode::none}),
                             LanguageModelLoader(options, {9, BreakMode::complete}),
                             LanguageModelLoader(options, {9, BreakMode::eos})}) {
      auto other = std::async(std::launch::async, [&] { return tokens_in(loader.epoch(1)); });
      const std::uint64_t own = tokens_in(loader.resume(loader.epoch(1).state_after(0)));
      CHECK(other.get() == own);
      tokens += own;
    }
  }
  CHECK(tokens == 4 * 900);
}

TEST_CASE("a dataset and its sentences work in a range-for") {
  static_assert(std::input_iterator<IndexIterator<Dataset>>);
  const Scratch scratch;
  const std::vector<Values> sentences = {{4, 5, 2}, {}, {6, 2}};
  write_sentences(scratch.path("train"), sentences, Layout::lazy);
  std::vector<Values> found;
  for (const IntView sentence : Dataset(scratch.path("train"))) {
    found.emplace_back();
    for (const std::int64_t id : sentence) found.back().push_back(id);
  }
  CHECK(found == sentences);
}

TEST_CASE("planning an epoch answers a stop") {
  const Scratch scratch;
  write_sentences(scratch.path("train"), {{4, 2}});
  std::stop_source stop;
  stop.request_stop();
  const auto error =
      error_of([&] { LanguageModelLoader({.data = scratch.path("")}).epoch(1, stop.get_token()); });
  CHECK(error.value().kind() == ErrorKind::stopped);
}

TEST_CASE("a damaged index gives an error or the right ids") {
  const std::vector<Values> sentences = {{4, 5, 2}, {2}, {}, {6, 7, 8, 9, 2}};
  std::mt19937 random(7);
  for (const Layout layout : {Layout::mmap, Layout::lazy, Layout::megatron}) {
    const Scratch scratch;
    write_sentences(scratch.path("train"), sentences, layout);
    const std::string intact = read_file(scratch.path("train.idx"));
    for (std::size_t round = 0; round < 3 * intact.size(); ++round) {
      std::string damaged = intact;
      char& byte = damaged[round % intact.size()];
      byte = static_cast<char>(byte ^ (1U << random() % 8));
      scratch.write("train.idx", damaged);
      const auto error = error_of([&] {
        const Dataset data(scratch.path("train"));
        for (std::size_t i = 0; i < data.size(); ++i) CHECK(data[i].to_vector() == sentences.at(i));
        for (std::size_t i = 0; i < data.documents(); ++i) CHECK(data.document(i).end <= data.size());
      });
      CHECK((!error || error->kind() == ErrorKind::data));
    }
  }
}

}  // namespace
}  // namespace lmprep::testing
