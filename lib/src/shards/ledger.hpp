#pragma once

#include <string>
#include <vector>

#include "shards/stage_files.hpp"
#include "store/destination.hpp"

namespace lmprep {

/// The folder in a destination where a sharded job keeps its plan, and a folder for each task.
/// A task is done when its record is there, which is published with its files.
class Ledger {
 public:
  Ledger(std::string destination, std::string name, RunPlan plan);

  /// The names of the jobs in a destination.
  static std::vector<std::string> names_in(const std::string& destination);
  /// The ledger as it is stored, if it is.
  static std::optional<Ledger> open(const std::string& destination, const std::string& name);
  /// Removes all of a job's files.
  static void discard(const std::string& destination, const std::string& name);

  const RunPlan& plan() const { return plan_; }
  const std::string& destination() const { return destination_; }
  /// Where a task publishes: a folder of its own, or the destination for `finish`.
  std::string output_of(Stage stage, std::size_t shard) const;

  /// Throws if another plan is there, as require_same_plan() does.
  void store_plan(bool sync, const std::stop_token& stop) const;
  /// Throws, naming a difference, unless `stored` has this plan, or this one only mends what failed `finish`.
  void require_same_plan(const Ledger& stored) const;

  bool is_done(Stage stage, std::size_t shard) const;
  /// Throws unless the task is done.
  TaskRecord record(Stage stage, std::size_t shard) const;
  /// The records of all of a stage's tasks. None if the job does not need the stage.
  std::vector<TaskRecord> records(Stage stage) const;
  /// The path of a task's file, after checking its digest. If that fails, the task is no longer done.
  std::string checked_file(Job& job, Stage stage, std::size_t shard, const TaskRecord& record,
                           const std::string& name) const;

  /// `failure` is empty at the start.
  void note_attempt(const StageTask& task, const std::string& failure) const;
  /// Publishes what the task has staged in `output`, with its record.
  void commit(const StageTask& task, Destination& output, TaskRecord record,
              const std::function<void()>& check) const;

  ShardStatus status() const;
  /// As it is before any task has run.
  ShardStatus fresh_status() const;

 private:
  std::string task_folder(Stage stage, std::size_t shard) const;
  std::string record_path(Stage stage, std::size_t shard) const;
  std::optional<TaskRecord> find_record(Stage stage, std::size_t shard) const;
  bool outputs_are_intact(const TaskRecord& finish) const;

  std::string destination_;
  std::string name_;
  std::string folder_;
  RunPlan plan_;
  std::uint64_t checksum_;
};

}  // namespace lmprep
