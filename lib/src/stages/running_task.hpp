#pragma once

#include <functional>
#include <vector>

#include "stages/ledger.hpp"
#include "stages/shard_inputs.hpp"

namespace lmprep {

/// A task while it runs.
struct RunningTask {
  Job& job;
  const StageTask& task;
  const Ledger& ledger;
  OutputSet& output;

  /// What the plan gives a shard to read.
  ShardInputs inputs_of(std::size_t shard) const;
  /// The shards of each text.
  std::vector<std::vector<Input>> inputs_of_all_shards() const;
  /// Stages a file in the task's folder.
  OutputFile& create(const std::string& name) const {
    return output.staging().create(name, Staging::Role::content);
  }
  std::vector<TaskRecord> records(Stage stage) const { return ledger.records(job, stage); }
  /// Gives the warnings of a stage's tasks again, so that the last log has them all.
  void repeat_warnings(const std::vector<TaskRecord>& records) const;
  /// Publishes what is staged in `output`, which makes the task done. `check` runs under its lock.
  void commit(TaskRecord record = {}, const std::function<void()>& check = {}) const;
};

}  // namespace lmprep
