#include "output/provenance.hpp"

#include <doctest/doctest.h>

#include <chrono>

#include "unit/dataset/datasets.hpp"

namespace lmprep::testing {
namespace {

TEST_CASE("a manifest proves the origin only of the files that it lists") {
  const Scratch scratch;
  const auto is_proven_after_writing = [&](const std::string& name, std::string_view content) {
    const std::string prefix = write_dataset(scratch, "d", {{4, 5, 2}});
    scratch.write(name, content);
    return proof_of_origin(prefix).has_value();
  };
  CHECK(is_proven_after_writing("d.bin", narrow_bytes({4, 5, 2})));
  CHECK_FALSE(is_proven_after_writing("d.bin", narrow_bytes({5, 4, 2})));
  CHECK_FALSE(is_proven_after_writing("d.bin", narrow_bytes({4, 5})));
  CHECK_FALSE(is_proven_after_writing("d.idx", "another index"));
  CHECK_FALSE(is_proven_after_writing(".lmprep/d.json", "{"));
  CHECK_FALSE(proof_of_origin(scratch.path("absent")));
}

TEST_CASE("what a kill has left of a dataset is still proven") {
  const Scratch scratch;
  const std::string prefix = write_dataset(scratch, "d", {{4, 5, 2}});
  std::filesystem::remove(prefix + ".idx");
  CHECK(proof_of_origin(prefix).has_value());
}

TEST_CASE("a large file that is newer than its manifest is read to be sure") {
  const Scratch scratch;
  const std::string prefix = write_dataset(scratch, "d", {IdList(1'100'000, 4)}, Layout::lazy);
  std::string content = read_file(prefix + ".bin");
  const auto is_proven_when_newer = [&] {
    const std::string path = scratch.write("d.bin", content);
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) + std::chrono::hours(1));
    return proof_of_origin(prefix).has_value();
  };
  CHECK(is_proven_when_newer());
  content.back() = 1;
  CHECK_FALSE(is_proven_when_newer());
}

}  // namespace
}  // namespace lmprep::testing
