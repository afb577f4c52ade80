// A job's plan, held against the one that is stored.
//
// The first run stores the plan, and tasks' results count only under that plan. Each later run makes the plan
// again from its flags and inputs, and finds one of these in the ledger:
//
//   no plan, or another release's   It checks the destination, and starts.
//   the same plan                   It resumes.
//   another plan                    It refuses, and names a difference. But it resumes if only the inputs of
//   a
//                                   failed `finish` differ, and starts if the user has given up the other
//                                   job.
//
// Making a plan means looking at every input, which thousands of tasks must not each do. So a small summary
// is stored beside it. A task whose flags match the summary trusts the plan, and checks only its own inputs.
#pragma once

#include <optional>

#include "stages/sharded_job.hpp"

namespace lmprep {

/// Completes its key. Throws for a wrong number of shards.
ShardedJob::Outline checked_outline(ShardedJob& sharded, Job& job, const Sharding& sharding);

/// The stored ledger, if a task with this outline can follow it without a survey.
std::optional<Ledger> open_planned(const ShardedJob::Outline& outline, std::size_t shards);

/// The plan of the job as it is now. Any number of processes may store the same plan at once.
class ShardPlanner {
 public:
  /// Surveys the inputs.
  ShardPlanner(ShardedJob& sharded, Job& job, const ShardedJob::Outline& outline, std::size_t shards);

  const Ledger& ledger() const { return ledger_; }

  /// For whoever launches the tasks. Returns what is left to do.
  ShardStatus start_or_resume(const ShardPlanning& wishes);
  /// For a task, which never discards another job of this release, since others may be running.
  void join_job();

 private:
  enum class StoredJob { keep, discard };

  std::optional<RunPlan> read_stored_plan() const;
  bool is_other_finished_job(const RunPlan& stored) const;
  void require_resumable(const RunPlan& stored) const;
  bool has_own_summary() const;
  bool has_shard_inputs() const;

  void start(StoredJob stored_job);
  void resume(const RunPlan& stored);
  void store();
  void reconcile_under_lock(Staging& staging) const;

  ShardedJob& sharded_;
  Job& job_;
  const ShardedJob::Outline& outline_;
  ShardedJob::Survey survey_;
  RunPlan plan_;
  Ledger ledger_;
};

}  // namespace lmprep
