// The folder in a destination where a sharded job keeps its plan and its tasks' results.
//
// Tasks share nothing else, and any of them may be killed, run twice, or run late. So a task publishes its
// files and its record in one step, into a folder of its own, and is done exactly when that record is there.
// A record carries the checksum of the plan that it followed, so a straggler from a discarded plan counts for
// nothing. It also carries its files' digests: whoever finds such a file damaged removes the record, and the
// next run does that task again. `finish` publishes into the destination itself, and is done for as long as
// its outputs are there.
#pragma once

#include <string>
#include <vector>

#include "output/output_set.hpp"
#include "stages/stage_files.hpp"

namespace lmprep {

/// Which job of a destination.
struct LedgerPlace {
  std::string destination;
  std::string name;

  std::string folder() const;
  std::string path_of(std::string_view file) const;
};

inline constexpr std::string_view kPlanFile = "plan.json";
inline constexpr std::string_view kSummaryFile = "summary.json";
/// A partition for each shard.
inline constexpr std::string_view kShardInputsFile = "inputs";

/// Thread-safe.
class Ledger {
 public:
  Ledger(LedgerPlace place, PlanSummary summary) : place_(std::move(place)), summary_(std::move(summary)) {}

  /// The ledger as it is stored, if it is.
  static std::optional<Ledger> open(const LedgerPlace& place);
  /// The places of all jobs in a destination, with or without a plan.
  static std::vector<LedgerPlace> places_in(const std::string& destination);
  /// Removes all of a job's files.
  static void discard(const LedgerPlace& place);
  static bool is_half_done_by_other_release(const LedgerPlace& place);
  /// Call it under the folder's lock, before a plan is stored. No task of this release has begun by then.
  static void discard_work_of_other_release(const LedgerPlace& place);

  const LedgerPlace& place() const { return place_; }
  const PlanSummary& summary() const { return summary_; }
  /// 0 if the job does not need the stage.
  std::size_t tasks(Stage stage) const;
  /// Where a task publishes: a folder of its own, or the destination for `finish`.
  std::string output_of(Stage stage, std::size_t task) const;
  /// Where the tasks of `join` write side by side.
  std::string joined_folder() const;

  bool is_done(Stage stage, std::size_t task) const;
  /// Throws unless the task is done.
  TaskRecord record(Stage stage, std::size_t task) const;
  /// The records of all of a stage's tasks.
  std::vector<TaskRecord> records(Job& job, Stage stage) const;
  /// Makes the task undone.
  void forget(Stage stage, std::size_t task) const;
  /// Forgets the task, and throws for its file at `path`.
  [[noreturn]] void fail_damaged(Stage stage, std::size_t task, const std::string& path) const;
  /// The path of a task's file, after checking its digest.
  std::string checked_file(Job& job, Stage stage, std::size_t task, const TaskRecord& record,
                           const std::string& name) const;
  /// One partition of a task's file, checked likewise.
  std::string checked_partition(Stage stage, std::size_t task, const std::string& name,
                                std::size_t partition) const;

  /// `failure` is empty at the start.
  void note_attempt(const StageTask& task, const std::string& failure) const;
  bool has_failed(Stage stage, std::size_t task) const;
  /// Publishes what the task has staged in `output`, with its record. `check` runs under its lock.
  void commit(const StageTask& task, OutputSet& output, TaskRecord record,
              const std::function<void()>& check) const;
  /// Whether an attempt at `finish` got past its checks, so that files with the outputs' names are its own.
  bool has_begun_publishing() const;
  /// Removes what the tasks of a finished job have left, or the rest of it if a kill cut that short.
  void clear_work(const std::stop_token& stop) const;

  ShardStatus status() const;
  /// As it is before any task has run.
  ShardStatus fresh_status() const;

 private:
  std::string task_folder(Stage stage, std::size_t task) const;
  std::string publishing_mark() const;
  std::string record_path(Stage stage, std::size_t task) const;
  std::optional<TaskRecord> find_record(Stage stage, std::size_t task) const;
  bool outputs_are_intact(const TaskRecord& finish) const;
  TaskStatus status_of(Stage stage, std::size_t task) const;

  LedgerPlace place_;
  PlanSummary summary_;
};

}  // namespace lmprep
