#include "dataset/reader.hpp"

#include <doctest/doctest.h>

#include "dataset/mapped/mapped_shard.hpp"
#include "dataset/resolve/resolve.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

std::vector<IdList> walk_sentences(const DatasetReader& reader, std::uint64_t first = 0) {
  std::vector<IdList> sentences;
  for (SentenceCursor cursor(reader, first); !cursor.done();) {
    cursor.next();
    const std::span<const std::uint32_t> ids = cursor.ids();
    sentences.emplace_back(ids.begin(), ids.end());
  }
  return sentences;
}

std::vector<std::string> shards_named(const std::string& name, Combine combine = Combine::as_trained) {
  return resolve_dataset(name, combine).sides.front().shards;
}

TEST_CASE("a cursor gives the sentences of every layout, from any of them on") {
  const Scratch scratch;
  for (const Layout layout : {Layout::mmap, Layout::lazy, Layout::megatron}) {
    const DatasetReader reader(write_dataset(scratch, "a", {{4, 5, 2}, {}, {6}}, layout));
    CHECK(walk_sentences(reader) == std::vector<IdList>{{4, 5, 2}, {}, {6}});
    CHECK(walk_sentences(reader, 2) == std::vector<IdList>{{6}});
  }
}

TEST_CASE("the delimiter ends a document of nanoGPT's, and begins one of llm.c's") {
  const Scratch scratch;
  const std::vector<std::uint16_t> ids = {4, 9, 9, 5, 6};
  scratch.write("a_val.bin", narrow_bytes(ids));
  scratch.write("b_val.bin", llmc_bytes(ids));
  DatasetReader ending(scratch.path("a_val"));
  DatasetReader leading(scratch.path("b_val"));
  CHECK(walk_sentences(ending) == std::vector<IdList>{{4, 9, 9, 5, 6}});
  ending.assume_delimiter(9);
  leading.assume_delimiter(9);
  CHECK(walk_sentences(ending) == std::vector<IdList>{{4, 9}, {9}, {5, 6}});
  CHECK(walk_sentences(leading) == std::vector<IdList>{{4}, {9}, {9, 5, 6}});
  CHECK(leading.begins_within_document());
}

TEST_CASE("a flat file's document may be longer than what is read at once") {
  const Scratch scratch;
  std::vector<std::uint16_t> ids(200'000, 4);
  ids[150'000] = 9;
  scratch.write("val.bin", narrow_bytes(ids));
  const DatasetInfo info = DatasetFiles::open(scratch.path("val")).info;
  const MappedShard shard(DatasetFiles::reopen(info), find_documents(info, 9));
  CHECK(shard.sizes().to_vector() == IdList{150'001, 49'999});
  CHECK(shard.extent(1).start == 150'001);
}

TEST_CASE("an entry of an index must end where the next one begins") {
  const auto complaint = [](const IndexEntry& entry) {
    return complaint_of([&] { checked_extent(entry, 2, 10, "i"); });
  };
  CHECK(complaint({.sentence = 1, .size = 3, .offset = 4, .next_offset = 10}).empty());
  CHECK(mentions(complaint({.sentence = 1, .size = 2, .offset = 4, .next_offset = 10}),
                 "where the next begins"));
  CHECK(mentions(complaint({.sentence = 1, .size = 3, .offset = 4}), "where the .bin does"));
  CHECK(mentions(complaint({.sentence = 1, .size = 9, .offset = 4}), "outside"));
  CHECK(mentions(complaint({.sentence = 1, .size = 3, .offset = 3, .next_offset = 9}), "outside"));
}

TEST_CASE("a reader keeps the run that it opened, and can tell that another was published") {
  const Scratch scratch;
  const DatasetReader reader(write_dataset(scratch, "a", {{4, 2}, {5, 6, 2}}));
  write_dataset(scratch, "a", {{7, 8, 2}, {9, 2}});
  CHECK(walk_sentences(reader) == std::vector<IdList>{{4, 2}, {5, 6, 2}});
  CHECK(mentions(complaint_of([&] { reader.check_not_replaced(); }), "replaced"));
}

TEST_CASE("a name without files stands for its numbered shards, but not for a dated copy") {
  const Scratch scratch;
  const std::vector shards = {write_dataset(scratch, "web_000000", {{4}}, Layout::megatron),
                              write_dataset(scratch, "web_000001", {{5}}, Layout::megatron)};
  write_dataset(scratch, "web_20250101", {{6}}, Layout::megatron);
  CHECK(shards_named(scratch.path("web")) == shards);
  CHECK(shards_named(shards[0]) == std::vector{shards[0]});
  CHECK(shards_named(shards[0], Combine::always) == shards);
}

TEST_CASE("a gap among numbered shards is an error") {
  const Scratch scratch;
  for (const char* stem : {"web_000000", "web_000002"}) write_dataset(scratch, stem, {{4}}, Layout::megatron);
  CHECK(resolve_dataset(scratch.path("web")).fault.value().message().path == scratch.path("web_000001"));
}

TEST_CASE("a side of a pair is followed by that side of the later shards") {
  const Scratch scratch;
  const std::vector shards = {write_dataset(scratch, "train.de-en.de", {{4}}),
                              write_dataset(scratch, "train1.de-en.de", {{5}})};
  write_dataset(scratch, "train1.de-en.en", {{6}});
  CHECK(shards_named(shards[0], Combine::always) == shards);
}

}  // namespace
}  // namespace lmprep::testing
