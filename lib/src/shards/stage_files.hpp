// What the tasks of a sharded job tell each other. docs/formats.md describes the JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/digest.hpp"
#include "lmprep/shards.hpp"
#include "store/tally.hpp"

namespace lmprep {

/// All that decides the tasks' results. Its strings are printable().
struct RunPlan {
  std::size_t shards = 1;
  std::vector<Stage> stages;
  /// Flags with their values, and inputs with their sizes and times.
  std::map<std::string, std::string> facts;
  /// The inputs that only `finish` reads. If it fails, they may be mended without losing the shards.
  std::map<std::string, std::string> late_facts;

  std::size_t tasks_of(Stage stage) const {
    return stage == Stage::count || stage == Stage::encode ? shards : 1;
  }
  bool operator==(const RunPlan&) const = default;
};

/// Says that a task is done, and what came of it.
struct TaskRecord {
  std::uint64_t plan = 0;  ///< The checksum of the plan that it followed.
  /// By name in the task's folder; for `finish`, in the destination.
  std::map<std::string, Digest> files;
  /// By stem.
  std::map<std::string, Tally> texts;
  std::vector<Message> warnings;
};

/// Without the late facts.
std::uint64_t checksum_of(RunPlan plan);

std::string to_json(const RunPlan& plan);
std::string to_json(const TaskRecord& record);
std::string to_json(const TaskStatus& attempt);

/// Each gives nothing if there is no such file, and throws if it is damaged or of a newer version.
std::optional<RunPlan> read_run_plan(const std::string& path);
std::optional<TaskRecord> read_task_record(const std::string& path);
std::optional<TaskStatus> read_attempt(const std::string& path);

}  // namespace lmprep
