#include "stages/shard_inputs.hpp"

#include <doctest/doctest.h>

#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

InputFile planned_file(const Scratch& scratch, const std::string& name, Portion portion = {}) {
  const std::string path = scratch.write(name, "a b\nc d\n");
  return {.name = name, .path = path, .status = os::File::open(path).status(), .portion = portion};
}

TEST_CASE("a partition has its shard of each text, with names that are not UTF-8") {
  const Scratch scratch;
  const InputFile source = planned_file(scratch, "caf\xE9 \"x\"\n", {4, 8, 1, 2});
  InputFile target = planned_file(scratch, "plain.gz");
  target.trust_suffix = false;
  const std::vector<std::string> partitions =
      pack_shard_inputs({{{"de", {}}, {"de", {source}}}, {{"en", {target}}, {"en", {target, target}}}});
  REQUIRE(partitions.size() == 2);

  ShardInputFinder finder(std::stop_token{});
  CHECK(finder.find(partitions[0]).at(0).files.empty());
  const ShardInputs inputs = finder.find(partitions[1]);
  const InputFile& found = inputs.at(0).files.at(0);
  CHECK((found.name == source.name && found.path == source.path && found.status.size == 8));
  CHECK((found.portion.begin == 4 && found.portion.end == 8));
  CHECK((found.portion.skipped_lines == 1 && found.portion.most_lines == 2));
  const Input& second = inputs.at(1);
  CHECK((second.name == "en" && second.partial && second.files.size() == 2));
  CHECK_FALSE(second.files.at(0).portion.divides());
  CHECK_FALSE(second.files.at(0).trust_suffix);
}

TEST_CASE("a changed input is refused by its own shard, which alone looks at it") {
  const Scratch scratch;
  const std::vector<std::string> partitions =
      pack_shard_inputs({{{"text", {planned_file(scratch, "a")}}, {"text", {planned_file(scratch, "b")}}}});
  const auto complaint_at = [&](std::size_t shard) {
    return complaint_of([&] { ShardInputFinder(std::stop_token()).find(partitions[shard]); });
  };
  scratch.write("b", "longer than it was\n");
  CHECK(mentions(complaint_at(1), "the input 'b' was 8 bytes"));
  std::filesystem::remove(scratch.path("b"));
  CHECK(mentions(complaint_at(1), "is now absent"));
  CHECK(complaint_at(0).empty());
}

}  // namespace
}  // namespace lmprep::testing
