#include "stages/planning.hpp"

#include <fmt/core.h>

#include "base/require.hpp"
#include "source/division.hpp"
#include "stages/partitions.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kMostShards = 10000;

/// As far as it follows from the flags.
RunPlan outlined_plan(const ShardedJob::Outline& outline, std::size_t shards) {
  RunPlan plan{.shards = shards, .key = outline.key};
  for (const StageWork& work : outline.stages) plan.stages.push_back(work.stage);
  return plan;
}

/// Takes the survey's keys, which may list a million inputs.
RunPlan whole_plan(const ShardedJob::Outline& outline, std::size_t shards, ShardedJob::Survey& survey) {
  RunPlan plan = outlined_plan(outline, shards);
  plan.key.merge(survey.key);
  plan.finish_key = std::move(survey.finish_key);
  return plan;
}

PlanSummary summary_of(const ShardedJob::Outline& outline, const RunPlan& plan) {
  return {.plan = checksum_of(plan),
          .outline = checksum_of(outlined_plan(outline, plan.shards)),
          .shards = plan.shards,
          .stages = plan.stages};
}

JobResumeKey whole_key_of(RunPlan plan) {
  plan.key.merge(plan.finish_key);
  return std::move(plan.key);
}

std::string value_in_key(const JobResumeKey& key, const std::string& name) {
  const auto entry = key.find(name);
  return entry != key.end() ? entry->second : "absent";
}

/// Names the first difference between two plans.
Error difference_error(const RunPlan& stored, const RunPlan& wanted, const std::string& destination) {
  const JobResumeKey before = whole_key_of(stored);
  const JobResumeKey now = whole_key_of(wanted);
  for (const JobResumeKey* key : {&before, &now}) {
    for (const auto& entry : *key) {
      const std::string was = value_in_key(before, entry.first);
      const std::string is = value_in_key(now, entry.first);
      if (was != is) return changed_job_error(entry.first, was, is, destination);
    }
  }
  return changed_job_error("--shards", std::to_string(stored.shards), std::to_string(wanted.shards),
                           destination);
}

}  // namespace

ShardedJob::Outline checked_outline(ShardedJob& sharded, Job& job, const Sharding& sharding) {
  require(sharding.shards >= 1 && sharding.shards <= kMostShards,
          fmt::format("--shards takes a number from 1 to {}", kMostShards));
  ShardedJob::Outline outline = sharded.outline(job);
  outline.key["the release"] = version();
  if (sharding.keep_shards) outline.key["--keep-shards"] = "given";
  // A dot would hide the folder, and ".." would leave the ledger.
  if (outline.name.empty() || outline.name.starts_with('.')) outline.name.insert(0, "_");
  return outline;
}

std::optional<Ledger> open_planned(const ShardedJob::Outline& outline, std::size_t shards) {
  const LedgerPlace place{outline.destination, outline.name};
  std::optional<PlanSummary> summary = read_plan_summary(place.path_of(kSummaryFile));
  if (!summary || summary->outline != checksum_of(outlined_plan(outline, shards))) return std::nullopt;
  if (!os::exists(place.path_of(kPlanFile)) || !os::exists(place.path_of(kShardInputsFile)))
    return std::nullopt;
  return Ledger(place, std::move(*summary));
}

ShardPlanner::ShardPlanner(ShardedJob& sharded, Job& job, const ShardedJob::Outline& outline,
                           std::size_t shards)
    : sharded_(sharded),
      job_(job),
      outline_(outline),
      survey_(sharded.survey(job)),
      plan_(whole_plan(outline, shards, survey_)),
      ledger_({outline.destination, outline.name}, summary_of(outline, plan_)) {
  if (!survey_.divided.empty()) warn_of_idle_shards(survey_.divided.front(), job.warner());
}

ShardStatus ShardPlanner::start_or_resume(const ShardPlanning& wishes) {
  // --restart must work on a damaged plan too, so it reads none.
  const std::optional<RunPlan> stored = wishes.restart ? std::nullopt : read_stored_plan();
  // A finished job has no work to lose, and its outputs are what --overwrite is about.
  const bool replaces_finished_job = stored && outline_.policy.overwrite && is_other_finished_job(*stored);
  const bool discards = wishes.restart || replaces_finished_job;
  if (!stored || discards) {
    if (!wishes.dry_run) start(discards ? StoredJob::discard : StoredJob::keep);
    return ledger_.fresh_status();
  }

  require_resumable(*stored);
  ShardStatus status = ledger_.status();
  if (wishes.dry_run) return status;
  if (status.finished()) {
    ledger_.clear_work(job_.stop());
  } else {
    resume(*stored);
  }
  return status;
}

void ShardPlanner::join_job() {
  const std::optional<RunPlan> stored = read_stored_plan();
  if (!stored) return start(StoredJob::keep);
  require_resumable(*stored);
  resume(*stored);
}

std::optional<RunPlan> ShardPlanner::read_stored_plan() const {
  return read_run_plan(ledger_.place().path_of(kPlanFile));
}

bool ShardPlanner::is_other_finished_job(const RunPlan& stored) const {
  if (stored == plan_) return false;
  const Ledger other(ledger_.place(), {.plan = checksum_of(stored)});
  return other.is_done(Stage::finish, 0);
}

void ShardPlanner::require_resumable(const RunPlan& stored) const {
  if (stored == plan_) return;
  const bool differs_only_for_finish = checksum_of(stored) == ledger_.summary().plan;
  if (differs_only_for_finish && ledger_.has_failed(Stage::finish, 0)) return;
  throw difference_error(stored, plan_, outline_.destination);
}

bool ShardPlanner::has_own_summary() const {
  return read_plan_summary(ledger_.place().path_of(kSummaryFile)) == ledger_.summary();
}

bool ShardPlanner::has_shard_inputs() const { return os::exists(ledger_.place().path_of(kShardInputsFile)); }

// Nothing is discarded for a job that would be refused.
void ShardPlanner::start(StoredJob stored_job) {
  for (const std::vector<Input>& shards : survey_.divided) refuse_repeated_unpacking(shards);
  OutputSet outputs(job_, outline_.destination, outline_.policy);
  sharded_.check_destination(job_, outputs);
  if (stored_job == StoredJob::discard) Ledger::discard(ledger_.place());
  if (Ledger::is_half_done_by_other_release(ledger_.place())) {
    job_.warn({"another release of lmprep left this job half done, so it starts again from its first stage",
               outline_.destination});
  }
  store();
}

// A kill may have left the plan without its other files, and a user may have removed a damaged one.
void ShardPlanner::resume(const RunPlan& stored) {
  if (stored != plan_ || !has_own_summary() || !has_shard_inputs()) store();
}

void ShardPlanner::store() {
  using Role = Staging::Role;
  Staging staging(ledger_.place().folder(), outline_.policy.sync, job_.stop());
  write_partitions(staging.create(std::string(kShardInputsFile), Role::content),
                   survey_.divided.empty() ? survey_.described : pack_shard_inputs(survey_.divided));
  staging.create_with(kPlanFile, Role::content, stage_file_of(plan_));
  staging.create_with(kSummaryFile, Role::marker, stage_file_of(ledger_.summary()));
  staging.publish([&] { reconcile_under_lock(staging); });
}

// Others may have stored a plan since this one looked. If it is the same, its files stay, for they may be
// being read.
void ShardPlanner::reconcile_under_lock(Staging& staging) const {
  const std::optional<RunPlan> stored = read_stored_plan();
  if (stored) {
    require_resumable(*stored);
  } else {
    Ledger::discard_work_of_other_release(ledger_.place());
  }
  if (stored == plan_) staging.withdraw(std::string(kPlanFile));
  if (!has_own_summary()) return;
  staging.withdraw(std::string(kSummaryFile));
  if (has_shard_inputs()) staging.withdraw(std::string(kShardInputsFile));
}

}  // namespace lmprep
