// A job's plan, held against the one that is stored.
#pragma once

#include "shards/sharded_job.hpp"

namespace lmprep {

/// Adds the sharding to its facts. Throws for a wrong number of shards.
ShardedJob::Outline checked_outline(ShardedJob& sharded, Job& job, const Sharding& sharding);

/// The stored ledger, if a task with this outline can follow it without a survey.
std::optional<Ledger> open_planned(const ShardedJob::Outline& outline, std::size_t shards);

/// The plan of the job as it is now.
class Planning {
 public:
  /// Surveys the inputs.
  Planning(ShardedJob& sharded, Job& job, const ShardedJob::Outline& outline, std::size_t shards);

  const Ledger& ledger() const { return ledger_; }
  bool is_stored() const { return stored_.has_value(); }
  /// Whether another plan is stored, and its job is finished.
  bool follows_finished_job() const;
  /// Throws, naming a difference, unless this plan is the stored one, or only mends what failed `finish`.
  void require_same_plan() const;

  /// For a new job. `discard` removes the stored one first.
  void begin(bool discard);
  /// Stores what is missing or outdated. Throws if another plan is there.
  void store();

  /// Reads the stored plan. Without this, there is taken to be none.
  void look_up();

 private:
  ShardedJob& sharded_;
  Job& job_;
  const ShardedJob::Outline& outline_;
  ShardedJob::Survey survey_;
  RunPlan plan_;
  Ledger ledger_;
  std::optional<RunPlan> stored_;
};

}  // namespace lmprep
