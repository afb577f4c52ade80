#include "dataset/belonging.hpp"

#include <doctest/doctest.h>

#include "dataset/families/families.hpp"
#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

DatasetFacts tokenized_facts(const std::string& prefix) {
  const Manifest::TokenizerRecord tokenizer{"/t.json", 1, 100, 0, Manifest::Frame{.before = {7}}};
  return {.prefix = prefix,
          .shape = {{kMegatronFamily, IdType::uint16}},
          .manifest = Manifest{.tokenizer = tokenizer}};
}

struct Judgement {
  std::string refusal;
  std::vector<std::string> warnings;
};

Judgement judge_together(Bond bond, const std::vector<DatasetFacts>& datasets) {
  Judgement judgement;
  Company company(bond, [&](const Message& warning) { judgement.warnings.push_back(warning.text); });
  judgement.refusal = complaint_of([&] {
    for (const DatasetFacts& dataset : datasets) company.add(dataset);
  });
  return judgement;
}

TEST_CASE("datasets that were made alike belong together") {
  const Judgement judgement = judge_together(Bond::merged, {tokenized_facts("a"), tokenized_facts("b")});
  CHECK(judgement.refusal.empty());
  CHECK(judgement.warnings.empty());
}

TEST_CASE("a certain difference is refused where datasets are joined, and a warning between neighbours") {
  DatasetFacts unframed = tokenized_facts("b");
  unframed.manifest->tokenizer->frame = Manifest::Frame{};
  CHECK(mentions(judge_together(Bond::read_as_one, {tokenized_facts("a"), unframed}).refusal, "BOS"));
  const Judgement neighbours = judge_together(Bond::neighbours, {tokenized_facts("a"), unframed, unframed});
  CHECK(neighbours.refusal.empty());
  CHECK(neighbours.warnings.size() == 1);
}

TEST_CASE("a dataset without a manifest hides no difference between the others") {
  DatasetFacts bare = tokenized_facts("a");
  bare.manifest.reset();
  DatasetFacts other = tokenized_facts("c");
  other.manifest->tokenizer->delimiter = 2;
  CHECK(judge_together(Bond::merged, {bare, other}).refusal.empty());
  CHECK(mentions(judge_together(Bond::merged, {bare, tokenized_facts("b"), other}).refusal, "delimiter"));
}

TEST_CASE("a tokenizer's folder and its file may be the same, so only a merge refuses them") {
  DatasetFacts from_folder = tokenized_facts("b");
  from_folder.manifest->tokenizer->path = "/";
  from_folder.manifest->tokenizer->digest = 2;
  CHECK(judge_together(Bond::read_as_one, {tokenized_facts("a"), from_folder}).warnings.size() == 1);
  CHECK(mentions(judge_together(Bond::merged, {tokenized_facts("a"), from_folder}).refusal, "tokenizer"));
}

TEST_CASE("dictionaries belong together if their symbols do, whatever their counts") {
  const Scratch scratch;
  const auto facts_with = [&](const std::string& folder, std::string_view dictionary) {
    const std::string prefix = write_dataset(scratch, folder + "/train", {{4, 2}});
    scratch.write(folder + "/dict.txt", dictionary);
    return DatasetFiles::open(prefix).facts;
  };
  const DatasetFacts first = facts_with("a", "x 2\ny 1\n");
  CHECK(judge_together(Bond::merged, {first, facts_with("b", "x 9\ny 9\n")}).refusal.empty());
  CHECK(mentions(judge_together(Bond::merged, {first, facts_with("c", "y 2\nx 1\n")}).refusal,
                 "dictionary differs"));
}

TEST_CASE("a manifest keeps what the check of belonging needs") {
  Manifest manifest = *tokenized_facts("a").manifest;
  manifest.files[".bin"] = {};
  manifest.family = "llmc";
  manifest.subword = 5;
  manifest.shard = {"web", 1, 3};
  const Manifest read = parse_manifest(to_json(manifest), "m");
  CHECK(read.family == "llmc");
  CHECK(read.subword == manifest.subword);
  CHECK(read.shard.value().count == 3);
  CHECK(read.tokenizer.value().frame == manifest.tokenizer->frame);
}

}  // namespace
}  // namespace lmprep::testing
