// What the tasks of a sharded job tell each other.
//
// Each file is `{"version": ..., "release": ..., "xxh3": ..., "content": ...}`, where the checksum is that of
// the content as compact ASCII with sorted keys. File names need not be UTF-8, so each byte of a string is
// stored as the character of that value.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/digest.hpp"
#include "lmprep/shards.hpp"
#include "output/text_stats.hpp"

namespace lmprep {

/// What must be unchanged for a job to resume: flags with their values, and inputs with their sizes and
/// times. They go by their names in messages, and all strings are printable().
using JobResumeKey = std::map<std::string, std::string>;

/// All that decides the tasks' results.
struct RunPlan {
  std::size_t shards = 1;
  /// In running order.
  std::vector<Stage> stages;
  JobResumeKey key;
  /// Of the inputs that only `finish` reads. If it fails, they may be mended without losing the shards.
  JobResumeKey finish_key;

  bool operator==(const RunPlan&) const = default;
};

/// The little of a plan that every task reads.
struct PlanSummary {
  std::uint64_t plan = 0;     ///< Its checksum.
  std::uint64_t outline = 0;  ///< The checksum that it would have without its inputs.
  std::size_t shards = 1;
  /// In running order.
  std::vector<Stage> stages = {};

  bool operator==(const PlanSummary&) const = default;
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
  std::map<std::string, TextStats> texts;
  std::vector<Message> warnings;
  std::vector<JoinedRange> ranges;
};

/// The latest start of a task.
struct Attempt {
  std::string runner;
  std::string failure;  ///< Empty unless it has failed.
};

/// Without its `finish_key`.
std::uint64_t checksum_of(RunPlan plan);

std::string stage_file_of(const RunPlan& plan);
std::string stage_file_of(const PlanSummary& summary);
std::string stage_file_of(const TaskRecord& record);
std::string stage_file_of(const Attempt& attempt);

/// Each gives nothing if there is no such file or another release wrote it, and throws if it is damaged.
std::optional<RunPlan> read_run_plan(const std::string& path);
std::optional<PlanSummary> read_plan_summary(const std::string& path);
std::optional<TaskRecord> read_task_record(const std::string& path);
std::optional<Attempt> read_attempt(const std::string& path);

}  // namespace lmprep
