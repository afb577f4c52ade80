#include "dataset/compatibility/check.hpp"

#include <doctest/doctest.h>

#include "dataset/formats/formats.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

DatasetInfo tokenized_info(const std::string& prefix) {
  const Manifest::TokenizerRecord tokenizer{"/t.json", 1, 100, 0, Manifest::Frame{.before = {7}}};
  return {.prefix = prefix,
          .shape = {{kMegatronFormat, IdType::uint16}},
          .manifest = Manifest{.tokenizer = tokenizer}};
}

struct Judgement {
  std::string refusal;
  std::vector<std::string> warnings;
};

Judgement judge_together(Use use, const std::vector<DatasetInfo>& datasets) {
  Judgement judgement;
  CompatibilityCheck compatibility(
      use, [&](const Message& warning) { judgement.warnings.push_back(warning.text); });
  judgement.refusal = complaint_of([&] {
    for (const DatasetInfo& dataset : datasets) compatibility.add(dataset);
  });
  return judgement;
}

TEST_CASE("datasets that were made alike are compatible") {
  const Judgement judgement = judge_together(Use::written_as_one, {tokenized_info("a"), tokenized_info("b")});
  CHECK(judgement.refusal.empty());
  CHECK(judgement.warnings.empty());
}

TEST_CASE("a certain difference is refused where datasets are joined, and a warning between neighbours") {
  DatasetInfo unframed = tokenized_info("b");
  unframed.manifest->tokenizer->frame = Manifest::Frame{};
  CHECK(mentions(judge_together(Use::read_as_one, {tokenized_info("a"), unframed}).refusal, "BOS"));
  const Judgement neighbours = judge_together(Use::side_by_side, {tokenized_info("a"), unframed, unframed});
  CHECK(neighbours.refusal.empty());
  CHECK(neighbours.warnings.size() == 1);
}

TEST_CASE("a dataset without a manifest hides no difference between the others") {
  DatasetInfo bare = tokenized_info("a");
  bare.manifest.reset();
  DatasetInfo other = tokenized_info("c");
  other.manifest->tokenizer->delimiter = 2;
  CHECK(judge_together(Use::written_as_one, {bare, other}).refusal.empty());
  CHECK(
      mentions(judge_together(Use::written_as_one, {bare, tokenized_info("b"), other}).refusal, "delimiter"));
}

TEST_CASE("a tokenizer's folder and its file may be the same, so only a merge refuses them") {
  DatasetInfo from_folder = tokenized_info("b");
  from_folder.manifest->tokenizer->path = "/";
  from_folder.manifest->tokenizer->digest = 2;
  CHECK(judge_together(Use::read_as_one, {tokenized_info("a"), from_folder}).warnings.size() == 1);
  CHECK(
      mentions(judge_together(Use::written_as_one, {tokenized_info("a"), from_folder}).refusal, "tokenizer"));
}

TEST_CASE("dictionaries are compatible if their symbols are equal, whatever their counts") {
  const Scratch scratch;
  const auto info_with = [&](const std::string& folder, std::string_view dictionary) {
    const std::string prefix = write_dataset(scratch, folder + "/train", {{4, 2}});
    scratch.write(folder + "/dict.txt", dictionary);
    return DatasetFiles::open(prefix).info;
  };
  const DatasetInfo first = info_with("a", "x 2\ny 1\n");
  CHECK(judge_together(Use::written_as_one, {first, info_with("b", "x 9\ny 9\n")}).refusal.empty());
  CHECK(mentions(judge_together(Use::written_as_one, {first, info_with("c", "y 2\nx 1\n")}).refusal,
                 "dictionary differs"));
}

TEST_CASE("a manifest keeps what the check of compatibility needs") {
  Manifest manifest = *tokenized_info("a").manifest;
  manifest.files[".bin"] = {};
  manifest.format = "llmc";
  manifest.subword = 5;
  manifest.shard = {"web", 1, 3};
  const Manifest read = parse_manifest(to_json(manifest), "m");
  CHECK(read.format == "llmc");
  CHECK(read.subword == manifest.subword);
  CHECK(read.shard.value().count == 3);
  CHECK(read.tokenizer.value().frame == manifest.tokenizer->frame);
}

}  // namespace
}  // namespace lmprep::testing
