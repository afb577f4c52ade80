// What the tasks of a sharded job tell each other. docs/reference/formats.md describes the JSON.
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
  /// Without the helpers.
  std::vector<Stage> stages;
  /// Flags with their values, and inputs with their sizes and times.
  std::map<std::string, std::string> facts;
  /// The inputs that only `finish` reads. If it fails, they may be mended without losing the shards.
  std::map<std::string, std::string> late_facts;

  bool operator==(const RunPlan&) const = default;
};

/// The little of a plan that every task reads.
struct Schedule {
  std::uint64_t plan = 0;     ///< Its checksum.
  std::uint64_t outline = 0;  ///< The checksum that it would have without its inputs.
  std::size_t shards = 1;
  /// In running order.
  std::vector<Stage> stages = {};

  bool operator==(const Schedule&) const = default;
};

/// What a task of `join` has written or checked of one file.
struct JoinedRange {
  std::size_t file = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t hash = 0;        ///< Its share of the file's.
  std::uint64_t sample = 0;      ///< The hash of its last bytes.
  std::int64_t modified_ns = 0;  ///< Of the file, afterwards.
};

/// Says that a task is done, and what came of it.
struct TaskRecord {
  std::uint64_t plan = 0;  ///< The checksum of the plan that it followed.
  /// By name in the task's folder; for `finish`, in the destination.
  std::map<std::string, Digest> files;
  /// By stem.
  std::map<std::string, Tally> texts;
  std::vector<Message> warnings;
  std::vector<JoinedRange> ranges;
};

/// Without the late facts.
std::uint64_t checksum_of(RunPlan plan);

std::string to_json(const RunPlan& plan);
std::string to_json(const Schedule& schedule);
std::string to_json(const TaskRecord& record);
std::string to_json(const TaskStatus& attempt);

/// Each gives nothing if there is no such file, and throws if it is damaged or of a newer version.
std::optional<RunPlan> read_run_plan(const std::string& path);
std::optional<Schedule> read_schedule(const std::string& path);
std::optional<TaskRecord> read_task_record(const std::string& path);
std::optional<TaskStatus> read_attempt(const std::string& path);

Error damaged_stage_file_error(const std::string& path);

}  // namespace lmprep
