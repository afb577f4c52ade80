#include "stages/stage_table.hpp"

#include <algorithm>
#include <array>

namespace lmprep {
namespace {

struct StageRow {
  Stage stage;
  std::string_view name;
  std::size_t most_tasks;
};

// Each task of `sum` and `join` reads a record of every shard, and each of `encode` reads from every task of
// `deal`, so their numbers must not grow with the shards.
constexpr std::array<StageRow, 8> kStageRows = {{
    {Stage::count, "count", SIZE_MAX},
    {Stage::match, "match", 1},
    {Stage::sum, "sum", 32},
    {Stage::reduce, "reduce", 1},
    {Stage::deal, "deal", 64},
    {Stage::encode, "encode", SIZE_MAX},
    {Stage::join, "join", 64},
    {Stage::finish, "finish", 1},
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

bool has_task_for_each_shard(Stage stage) { return row_of(stage).most_tasks == SIZE_MAX; }

std::optional<Stage> stage_named(std::string_view name) {
  const auto* row = std::ranges::find(kStageRows, name, &StageRow::name);
  return row == kStageRows.end() ? std::nullopt : std::optional(row->stage);
}

}  // namespace lmprep
