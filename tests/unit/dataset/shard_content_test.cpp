#include "dataset/formats/shard_content.hpp"

#include <doctest/doctest.h>

#include "dataset/formats/formats.hpp"
#include "dataset/formats/stored_gzip.hpp"
#include "io/compression/decompress.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

/// The sizes of each shard's documents, when parts with documents of these sizes are cut.
std::vector<IdList> sizes_after_cutting(const std::vector<IdList>& parts, std::uint64_t most_tokens) {
  const Scratch scratch;
  ShardContent whole;
  for (const IdList& sizes : parts) {
    std::vector<IdList> documents;
    for (const std::int64_t size : sizes) {
      documents.emplace_back(size, 4);
      whole.tokens += static_cast<std::uint64_t>(size);
    }
    const std::string prefix =
        write_dataset(scratch, std::to_string(whole.runs.size()), documents, Layout::megatron);
    whole.runs.push_back({prefix + ".idx", prefix + ".bin", 0, sizes.size()});
  }
  std::vector<IdList> shards;
  for (const ShardContent& shard : cut_between_documents(whole, most_tokens)) {
    IdList& sizes = shards.emplace_back();
    shard.for_each_document([&](SentenceCursor& document) { sizes.push_back(document.extent().size); });
  }
  return shards;
}

TEST_CASE("cuts between documents do not depend on how the parts divide them") {
  const std::vector<IdList> expected = {{2, 3, 0}, {9}, {0, 1, 4}, {1}};
  CHECK(sizes_after_cutting({{2, 3, 0, 9, 0, 1, 4, 1}}, 5) == expected);
  CHECK(sizes_after_cutting({{2}, {}, {3}, {0, 9}, {0, 1}, {4, 1}, {}}, 5) == expected);
}

TEST_CASE("a dataset without documents has one shard") {
  CHECK(sizes_after_cutting({{}, {}}, 5) == std::vector<IdList>{{}});
}

TEST_CASE("a format that numbers its shards reads its own names back") {
  for (const Format* format : formats()) {
    if (!format->is_cut()) continue;
    for (const std::uint64_t number : {0, 7, 123'456}) {
      const ShardName shard = format->parse_shard(format->shard_stem("a-1_b", number, 200'000)).value();
      CHECK(shard.stem == "a-1_b");
      CHECK(shard.number == number);
    }
    CHECK_FALSE(format->parse_shard("a-20250101").has_value());
  }
}

TEST_CASE("stored gzip comes back through the decoder, at and around a block's size") {
  const Scratch scratch;
  for (const std::size_t size : {0, 65'534, 65'535, 65'536, 200'000}) {
    std::string text(size, 'a');
    for (std::size_t i = 0; i < size; i += 7) text[i] = static_cast<char>(i);
    const std::string path = scratch.path(std::to_string(size));
    OutputFile file(path, path, false);
    StoredGzip gzip(file);
    gzip.append(text);
    gzip.finish();
    file.close();
    BufferedStream stream = stream_range(FileRange(os::File::open(path)), {});
    REQUIRE(decompress(stream, path));
    CHECK(stream.peek(size + 1) == text);
  }
}

TEST_CASE("a list of ends must ascend to the end of the data") {
  const Scratch scratch;
  scratch.write("a.ds", narrow_bytes({4, 5, 6}));
  scratch.write("a.ds.metadata", "gpt2|2\n3\n3.00 T");
  const auto sizes_with = [&](const std::vector<std::uint64_t>& ends) {
    scratch.write("a.ds.index", bytes_of(ends));
    return Dataset(scratch.path("a")).checked_sizes();
  };
  CHECK(sizes_with({1, 1, 3, 3}) == std::vector<std::uint32_t>{1, 0, 2, 0});
  for (const auto& ends : std::vector<std::vector<std::uint64_t>>{{}, {1}, {2, 1, 3}, {4}, {UINT64_MAX, 3}})
    CHECK(mentions(complaint_of([&] { sizes_with(ends); }), "list of documents"));
}

}  // namespace
}  // namespace lmprep::testing
