#include "shards/stage_table.hpp"

#include <algorithm>
#include <array>

namespace lmprep {
namespace {

struct StageRow {
  Stage stage;
  std::string_view name;
  std::size_t most_tasks;
  bool is_helper = false;
};

// Each task of `sum` and `join` reads a record of every shard, so their number must not grow with the shards.
constexpr std::array<StageRow, 8> kStageRows = {{
    {.stage = Stage::count, .name = "count", .most_tasks = SIZE_MAX},
    {.stage = Stage::match, .name = "match", .most_tasks = 1, .is_helper = true},
    {.stage = Stage::sum, .name = "sum", .most_tasks = 32, .is_helper = true},
    {.stage = Stage::reduce, .name = "reduce", .most_tasks = 1},
    {.stage = Stage::deal, .name = "deal", .most_tasks = SIZE_MAX, .is_helper = true},
    {.stage = Stage::encode, .name = "encode", .most_tasks = SIZE_MAX},
    {.stage = Stage::join, .name = "join", .most_tasks = 64, .is_helper = true},
    {.stage = Stage::finish, .name = "finish", .most_tasks = 1},
}};

const StageRow& row_of(Stage stage) {
  const auto* row = std::ranges::find(kStageRows, stage, &StageRow::stage);
  if (row == kStageRows.end()) throw Error(ErrorKind::usage, "there is no such stage");
  return *row;
}

}  // namespace

std::vector<Stage> all_stages() {
  std::vector<Stage> stages;
  stages.reserve(kStageRows.size());
  for (const StageRow& row : kStageRows) stages.push_back(row.stage);
  return stages;
}

std::string_view to_string(Stage stage) { return row_of(stage).name; }

std::size_t tasks_of(Stage stage, std::size_t shards) { return std::min(shards, row_of(stage).most_tasks); }

bool is_helper(Stage stage) { return row_of(stage).is_helper; }

std::optional<Stage> stage_named(std::string_view name) {
  const auto* row = std::ranges::find(kStageRows, name, &StageRow::name);
  return row == kStageRows.end() ? std::nullopt : std::optional(row->stage);
}

}  // namespace lmprep
