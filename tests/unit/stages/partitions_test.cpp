#include "stages/partitions.hpp"

#include <doctest/doctest.h>

#include <vector>

#include "support.hpp"

namespace lmprep::testing {
namespace {

std::string file_of_partitions(const Scratch& scratch, const std::vector<std::string>& partitions) {
  OutputFile file(scratch.path("partitions"), "partitions", false);
  write_partitions(file, partitions);
  return file.path();
}

TEST_CASE("each partition is read back by its number") {
  const Scratch scratch;
  const std::vector<std::string> partitions = {"first", "", std::string(100'000, '\0'), "first"};
  const std::string path = file_of_partitions(scratch, partitions);
  for (std::size_t number = 0; number < partitions.size(); ++number)
    CHECK((read_partition(path, number) == partitions[number]));
  for (const std::size_t number : {std::size_t{4}, std::size_t{5}, SIZE_MAX})
    CHECK_FALSE(read_partition(path, number));
  CHECK_FALSE(read_partition(scratch.path("absent"), 0));
}

TEST_CASE("damage to any byte loses one partition, and changes none") {
  const Scratch scratch;
  const std::vector<std::string> partitions = {"one", "two", "three"};
  const std::string sound = read_file(file_of_partitions(scratch, partitions));
  const auto partitions_lost = [&](const std::string& content) {
    const std::string path = scratch.write("damaged", content);
    int lost = 0;
    for (std::size_t number = 0; number < partitions.size(); ++number) {
      const std::optional<std::string> found = read_partition(path, number);
      CHECK(found.value_or(partitions[number]) == partitions[number]);
      if (!found) ++lost;
    }
    return lost;
  };
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string flipped = sound;
    flipped[at] = static_cast<char>(flipped[at] ^ 1);
    CHECK(partitions_lost(flipped) == 1);
    CHECK(partitions_lost(sound.substr(0, at)) >= 1);
  }
}

TEST_CASE("keys are spread evenly over the partitions") {
  std::vector<int> keys(7);
  for (int key = 0; key < 7000; ++key) ++keys.at(partition_of(std::to_string(key), keys.size()));
  for (const int count : keys) CHECK((count > 850 && count < 1150));
}

}  // namespace
}  // namespace lmprep::testing
