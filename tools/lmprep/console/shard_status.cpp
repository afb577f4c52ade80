#include "console/shard_status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "lmprep/options.hpp"

namespace lmprep::cli {
namespace {

std::string describe_task(const TaskStatus& task) {
  switch (task.state) {
    case TaskStatus::State::started:
      return fmt::format("started by {}, and still running or killed", printable(task.runner));
    case TaskStatus::State::failed:
      return fmt::format("failed in {}: {}", printable(task.runner), printable(task.failure));
    default:
      return "not started";
  }
}

nlohmann::ordered_json stage_json(const StageStatus& stage) {
  // In the order of the enumeration.
  constexpr std::array kStates = {"waiting", "started", "failed", "done"};
  nlohmann::ordered_json tasks = nlohmann::ordered_json::array();
  for (const TaskStatus& task : stage.tasks) {
    tasks.push_back({{"state", kStates.at(static_cast<std::size_t>(task.state))},
                     {"runner", task.runner},
                     {"failure", task.failure}});
  }
  return {{"stage", to_string(stage.stage)}, {"tasks", tasks}};
}

}  // namespace

std::string format_shards(const std::vector<std::size_t>& shards) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < shards.size(); first = ++last) {
    while (last + 1 < shards.size() && shards[last + 1] == shards[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", shards[first]);
    if (last != first) text += fmt::format("-{}", shards[last]);
  }
  return text;
}

std::vector<std::size_t> parse_shards(std::string_view text) {
  std::vector<std::size_t> shards;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::string_view item = text.substr(begin, text.find(',', begin) - begin);
    const std::size_t first = parse_number<std::uint16_t>("--shard", item.substr(0, item.find('-')));
    const std::size_t last = parse_number<std::uint16_t>("--shard", item.substr(item.find('-') + 1));
    if (last < first) throw Error(ErrorKind::usage, fmt::format("--shard {} runs backwards", item));
    for (std::size_t shard = first; shard <= last; ++shard) shards.push_back(shard);
    begin += item.size() + 1;
  }
  return shards;
}

std::string format_status(const ShardStatus& status) {
  std::string text = fmt::format("{}: {} (stage files and logs: {})\n", printable(status.name),
                                 status.finished() ? "finished" : "not finished", printable(status.folder));
  for (const StageStatus& stage : status.stages) {
    const std::vector<std::size_t> unfinished = stage.unfinished();
    text += fmt::format("  {:<8}{}/{} done\n", to_string(stage.stage), stage.tasks.size() - unfinished.size(),
                        stage.tasks.size());
    if (std::ranges::count(stage.tasks, TaskStatus::State::waiting, &TaskStatus::state) ==
        std::ssize(stage.tasks))
      continue;
    std::map<std::string, std::vector<std::size_t>> shards_by_state;
    for (const std::size_t shard : unfinished)
      shards_by_state[describe_task(stage.tasks[shard])].push_back(shard);
    for (const auto& [state, shards] : shards_by_state)
      text += fmt::format("    shard {}: {}\n", format_shards(shards), state);
  }
  return text;
}

nlohmann::ordered_json status_json(const std::vector<ShardStatus>& jobs) {
  nlohmann::ordered_json listed = nlohmann::ordered_json::array();
  for (const ShardStatus& job : jobs) {
    listed.push_back({{"name", job.name}, {"folder", job.folder}, {"finished", job.finished()}});
    for (const StageStatus& stage : job.stages) listed.back()["stages"].push_back(stage_json(stage));
  }
  return {{"jobs", listed}};
}

}  // namespace lmprep::cli
