// What every kind of sharded job shares: planning, resuming, and running one task.
#pragma once

#include <functional>
#include <string>

#include "io/input.hpp"
#include "shards/ledger.hpp"
#include "store/encoded_shards.hpp"

namespace lmprep {

/// A task while it runs.
struct RunningTask {
  Job& job;
  const StageTask& task;
  const Ledger& ledger;
  Destination& output;

  /// Publishes what is staged in `output`, which makes the task done. `check` runs under its lock.
  void commit(std::map<std::string, Tally> texts, const std::function<void()>& check = {}) const;
  /// Gives the warnings of a stage's tasks again, so that the last log has them all.
  void repeat_warnings(const std::vector<TaskRecord>& records) const;
  /// The datasets named `stem` of the stage `encode`, whose `records` these are.
  std::vector<EncodedShard> encoded_shards(const std::vector<TaskRecord>& records,
                                           const std::string& stem) const;
};

/// What one kind of job does in each stage.
class ShardedJob {
 public:
  struct Outline {
    std::string destination;
    std::string name;  ///< Of its first dataset, which tells it from other jobs in the destination.
    Destination::Policy policy;
    RunPlan plan;

    /// Adds the options that differ from their defaults, so that a plan outlives the arrival of new ones.
    void add_options(const Manifest& given, const Manifest& defaults);
    /// By size and time. Throws for an input that only one task could read.
    void add_input(const InputFile& file, bool late = false);
    void add_content(const std::string& name, std::string_view content);
  };

  virtual ~ShardedJob() = default;
  /// Finds the inputs. If `thorough`, it also opens each and warns, as the job does when run whole.
  virtual Outline outline(Job& job, bool thorough) = 0;
  /// Throws if the job could not publish. Called once, before its plan is stored.
  virtual void check_destination(Job& job, Destination& destination) = 0;
  /// Ends with `running.commit()`.
  virtual void run(const RunningTask& running) = 0;
};

/// Without stages yet. Throws for a wrong number of shards.
RunPlan new_run_plan(const Sharding& sharding);
/// Throws for an input that only one task could read.
void refuse_unshareable(const InputFile& file);

ShardStatus plan_sharded_job(ShardedJob&& sharded, const Resources& resources, const ShardPlanning& planning,
                             const Monitor& monitor);
/// Returns false if there was nothing to do.
bool run_sharded_task(ShardedJob& sharded, Job& job, const StageTask& task);

/// Gives `sharded.report` if the task has finished the job.
template <std::derived_from<ShardedJob> Sharded>
auto run_and_report(Sharded sharded, const Resources& resources, const StageTask& task,
                    const Monitor& monitor) {
  return run_job(resources, monitor, [&](Job& job) -> std::optional<decltype(sharded.report)> {
    if (!run_sharded_task(sharded, job, task) || task.stage != Stage::finish) return std::nullopt;
    sharded.report.warnings = job.warnings();
    sharded.report.timings = job.finish();
    return std::move(sharded.report);
  });
}

/// Warns if compressed files leave many of `shards` without text.
void warn_of_idle_shards(Job& job, const std::vector<Input>& shards);

}  // namespace lmprep
