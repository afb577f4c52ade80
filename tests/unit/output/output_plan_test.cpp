#include "output/output_plan.hpp"

#include <doctest/doctest.h>

#include "unit/dataset/datasets.hpp"
#include "unit/output/planned_bytes.hpp"

namespace lmprep::testing {
namespace {

using SentenceLists = std::vector<std::vector<IdList>>;

std::vector<EncodedPart> encoded_parts(const Scratch& scratch, const SentenceLists& lists, Layout layout) {
  std::vector<EncodedPart> parts;
  for (const std::vector<IdList>& sentences : lists) {
    const std::string prefix = write_dataset(scratch, std::to_string(parts.size()), sentences, layout);
    EncodedPart& part = parts.emplace_back();
    part.stats.lines = sentences.size();
    part.stats.documents = layout == Layout::megatron ? sentences.size() : 0;
    for (const IdList& ids : sentences) part.stats.tokens += ids.size();
    part.bin = {prefix + ".bin", digest_file(prefix + ".bin")};
    part.index = {prefix + ".idx", digest_file(prefix + ".idx")};
  }
  return parts;
}

SentenceLists uneven_parts() { return {{}, {{4, 5, 2}, {2}}, {}, {{6, 2}}, {{7, 8, 9, 2}}}; }

TEST_CASE("joined parts are the dataset that is written in one go") {
  const Scratch scratch;
  for (const Layout layout : {Layout::mmap, Layout::lazy, Layout::megatron}) {
    const std::string whole = write_dataset(scratch, "whole", {{4, 5, 2}, {2}, {6, 2}, {7, 8, 9, 2}}, layout);
    const OutputPlan output = plan_files(encoded_parts(scratch, uneven_parts(), layout),
                                         {"train", format_of(layout).storage_for(100)});
    REQUIRE(output.stems() == std::vector<std::string>{"train"});
    const DatasetPlan& dataset = output.datasets.front();
    CHECK((dataset.sentences == 4 && dataset.tokens == 10 && dataset.files.size() == 2));
    for (const FilePlan& file : dataset.files) CHECK(planned_bytes(file) == read_file(whole + file.suffix));
  }
}

TEST_CASE("kept parts are not copied, and empty ones are left out") {
  const Scratch scratch;
  const OutputSpec keeping{"train", format_of(Layout::mmap).storage_for(100), true};
  const std::vector<EncodedPart> parts = encoded_parts(scratch, uneven_parts(), Layout::mmap);
  const OutputPlan output = plan_files(parts, keeping);
  REQUIRE(output.stems() == std::vector<std::string>{"train", "train1", "train2"});
  CHECK(output.datasets[1].files.front().existing.value_or(ExistingFile{}).path == parts[3].bin.path);
  CHECK(plan_files(encoded_parts(scratch, {{}, {}}, Layout::mmap), keeping).datasets.size() == 1);
}

TEST_CASE("a flat format's shards are cut across the parts") {
  const Scratch scratch;
  const std::vector<EncodedPart> parts = encoded_parts(scratch, uneven_parts(), Layout::megatron);
  const auto data_files = [&](OutputFormat format) {
    const OutputPlan output = plan_files(parts, {"p", format_of(format).storage_for(1000), false, 7});
    std::vector<std::string> files;
    for (const DatasetPlan& dataset : output.datasets) files.push_back(planned_bytes(dataset.files.front()));
    return files;
  };
  CHECK(data_files(OutputFormat::nanogpt) == std::vector{narrow_bytes({4, 5, 2, 2, 6, 2, 7, 8, 9, 2})});
  CHECK(data_files(OutputFormat::llmc) ==
        std::vector{llmc_bytes({4, 5, 2, 2, 6, 2, 7}), llmc_bytes({8, 9, 2})});
  CHECK(data_files(OutputFormat::olmo) ==
        std::vector{narrow_bytes({4, 5, 2, 2, 6, 2}), narrow_bytes({7, 8, 9, 2})});
}

}  // namespace
}  // namespace lmprep::testing
