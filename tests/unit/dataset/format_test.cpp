#include "dataset/format.hpp"

#include <doctest/doctest.h>

#include "dataset/files.hpp"
#include "dataset/formats/formats.hpp"
#include "dataset/names.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

TEST_CASE("each format is found by its name, and by its format if tokenize writes it") {
  for (const Format* format : formats()) {
    CHECK(format_named(format->name) == format);
    if (format->has_documents()) CHECK(&format_of(format->tokenizing->format) == format);
  }
  CHECK(format_named("tfrecord") == nullptr);
}

TEST_CASE("a format widens its ids where its own tool does") {
  CHECK(kFairseqMmapFormat.storage_for(65499).id_type == IdType::uint16);
  CHECK(kFairseqMmapFormat.storage_for(65500).id_type == IdType::uint32);
  CHECK(kMegatronFormat.storage_for(65500).id_type == IdType::int32);
  CHECK(kFairseqLazyFormat.storage_for(10).id_type == IdType::int32);
  CHECK(kLlmcFormat.storage_for(65536).id_type == IdType::uint16);
  CHECK(kLlmcFormat.storage_for(65537).id_type == IdType::uint32);
  CHECK(mentions(complaint_of([] { kNanogptFormat.storage_for(65537); }), "16-bit"));
}

TEST_CASE("a chosen dtype never narrows an id") {
  CHECK(kMegatronFormat.storage_for(65536, Dtype::uint16).id_type == IdType::uint16);
  CHECK(kMegatronFormat.storage_for(10, Dtype::int32).id_type == IdType::int32);
  CHECK(mentions(complaint_of([] { kMegatronFormat.storage_for(65537, Dtype::uint16); }), "65,536"));
}

TEST_CASE("files are recognised as their own format, with or without a manifest") {
  const Scratch scratch;
  for (const Layout layout : {Layout::mmap, Layout::lazy, Layout::megatron}) {
    const DatasetInfo info = DatasetFiles::open(write_dataset(scratch, "a", {{4, 5, 2}, {2}}, layout)).info;
    CHECK(info.format().layout == layout);
    CHECK(info.tokens == 4);
    CHECK(info.record() != nullptr);
  }
  scratch.write("x_val.bin", narrow_bytes({1, 2, 3}));
  scratch.write("y_val.bin", llmc_bytes({1, 2}));
  CHECK(DatasetFiles::open(scratch.path("x_val")).info.format().name == "nanogpt");
  CHECK(DatasetFiles::open(scratch.path("y_val")).info.format().name == "llmc");
  CHECK(DatasetFiles::open(scratch.path("y_val")).info.tokens == 2);
}

TEST_CASE("a .bin that has lost its index is no flat file") {
  const Scratch scratch;
  const std::string prefix = write_dataset(scratch, "x_train", {{4, 2}}, Layout::megatron);
  std::filesystem::remove(prefix + ".idx");
  CHECK(has_files(prefix));
  CHECK(mentions(complaint_of([&] { DatasetFiles::open(prefix); }), "has no .idx"));
}

TEST_CASE("the manifest of files that another tool has rewritten says nothing of them") {
  const Scratch scratch;
  const std::string prefix = write_dataset(scratch, "a", {{4, 2}});
  const std::string other = write_dataset(scratch, "b", {{4, 5, 2}, {2}});
  for (const char* suffix : {".bin", ".idx"}) std::filesystem::rename(other + suffix, prefix + suffix);
  const DatasetInfo info = DatasetFiles::open(prefix).info;
  CHECK(info.manifest.has_value());
  CHECK(info.record() == nullptr);
}

TEST_CASE("a shard's number goes where its trainer looks for it") {
  CHECK(split_shard_stem("train.de-en.de", 0) == "train.de-en.de");
  CHECK(split_shard_stem("train.de-en.de", 12) == "train12.de-en.de");
  CHECK(suffixed_shard_stem("web", 12) == "web_000012");
  CHECK(parse_suffixed_shard("web_000012").value().number == 12);
  CHECK_FALSE(parse_suffixed_shard("web_20250101").has_value());
}

}  // namespace
}  // namespace lmprep::testing
