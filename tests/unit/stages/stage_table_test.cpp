#include "stages/stage_table.hpp"

#include <doctest/doctest.h>

#include <vector>

#include "support.hpp"

namespace lmprep::testing {
namespace {

TEST_CASE("a stage is found by its name, and no other name gives one") {
  for (const Stage stage : all_stages()) CHECK((stage_named(to_string(stage)) == stage));
  for (const std::string_view name : {"", "Count", "count-0", "polish"}) CHECK_FALSE(stage_named(name));
  const std::optional<Error> error = error_of([] { to_string(static_cast<Stage>(99)); });
  CHECK((error && error->kind() == ErrorKind::usage));
}

TEST_CASE("tasks that read from every shard do not grow in number with the shards") {
  for (const Stage stage : all_stages()) CHECK(tasks_of(stage, 1) == 1);
  CHECK(tasks_of(Stage::encode, 10'000) == 10'000);
  CHECK(tasks_of(Stage::sum, 5) == 5);
  CHECK(tasks_of(Stage::sum, 10'000) == 32);
  CHECK(tasks_of(Stage::join, 10'000) == 64);
  CHECK(tasks_of(Stage::finish, 10'000) == 1);
}

}  // namespace
}  // namespace lmprep::testing
