#include "shards/planning.hpp"

#include <fmt/core.h>

#include "base/require.hpp"
#include "shards/exchange.hpp"
#include "shards/stage_table.hpp"
#include "source/division.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kMostShards = 10000;

RunPlan outlined_plan(const ShardedJob::Outline& outline, std::size_t shards) {
  RunPlan plan{.shards = shards, .facts = outline.facts};
  for (const StageWork& work : outline.stages) {
    if (!is_helper(work.stage)) plan.stages.push_back(work.stage);
  }
  return plan;
}

RunPlan whole_plan(const ShardedJob::Outline& outline, std::size_t shards, ShardedJob::Survey& survey) {
  RunPlan plan = outlined_plan(outline, shards);
  plan.facts.merge(survey.facts);
  plan.late_facts = std::move(survey.late_facts);
  return plan;
}

Schedule schedule_of(const ShardedJob::Outline& outline, const RunPlan& plan) {
  Schedule schedule{checksum_of(plan), checksum_of(outlined_plan(outline, plan.shards)), plan.shards};
  for (const StageWork& work : outline.stages) schedule.stages.push_back(work.stage);
  return schedule;
}

Error difference_error(RunPlan before, RunPlan now, const std::string& destination) {
  before.facts.merge(before.late_facts);
  now.facts.merge(now.late_facts);
  const auto value_in = [](const RunPlan& plan, const std::string& name) {
    const auto fact = plan.facts.find(name);
    return fact != plan.facts.end() ? fact->second : "absent";
  };
  for (const RunPlan* plan : {&before, &now}) {
    for (const auto& [name, value] : plan->facts) {
      if (value_in(before, name) != value_in(now, name))
        return changed_job_error(name, value_in(before, name), value_in(now, name), destination);
    }
  }
  return changed_job_error("--shards", std::to_string(before.shards), std::to_string(now.shards),
                           destination);
}

}  // namespace

ShardedJob::Outline checked_outline(ShardedJob& sharded, Job& job, const Sharding& sharding) {
  require(sharding.shards >= 1 && sharding.shards <= kMostShards,
          fmt::format("--shards takes a number from 1 to {}", kMostShards));
  ShardedJob::Outline outline = sharded.outline(job);
  if (sharding.keep_shards) outline.facts["--keep-shards"] = "given";
  // A dot would hide the folder, and ".." would leave the ledger.
  if (outline.name.empty() || outline.name.starts_with('.')) outline.name.insert(0, "_");
  return outline;
}

std::optional<Ledger> open_planned(const ShardedJob::Outline& outline, std::size_t shards) {
  const LedgerPlace place{outline.destination, outline.name};
  std::optional<Schedule> schedule = read_schedule(place.path_of(kScheduleFile));
  if (!schedule || schedule->outline != checksum_of(outlined_plan(outline, shards))) return std::nullopt;
  if (!os::exists(place.path_of(kPlanFile)) || !os::exists(place.path_of(kSharesFile))) return std::nullopt;
  return Ledger(place, std::move(*schedule));
}

Planning::Planning(ShardedJob& sharded, Job& job, const ShardedJob::Outline& outline, std::size_t shards)
    : sharded_(sharded),
      job_(job),
      outline_(outline),
      survey_(sharded.survey(job)),
      plan_(whole_plan(outline, shards, survey_)),
      ledger_({outline.destination, outline.name}, schedule_of(outline, plan_)) {
  if (!survey_.divided.empty()) warn_of_idle_shards(survey_.divided.front(), job.warner());
}

void Planning::look_up() { stored_ = read_run_plan(ledger_.place().path_of(kPlanFile)); }

bool Planning::follows_finished_job() const {
  if (!stored_ || stored_ == plan_) return false;
  return Ledger(ledger_.place(), {.plan = checksum_of(*stored_)}).is_done(Stage::finish, 0);
}

void Planning::require_same_plan() const {
  if (!stored_ || stored_ == plan_) return;
  const bool differs_only_late = checksum_of(*stored_) == ledger_.schedule().plan;
  if (differs_only_late && ledger_.has_failed(Stage::finish, 0)) return;
  throw difference_error(*stored_, plan_, outline_.destination);
}

void Planning::begin(bool discard) {
  for (const std::vector<Input>& shards : survey_.divided) refuse_repeated_unpacking(shards);
  OutputSet outputs(job_, outline_.destination, outline_.policy);
  sharded_.check_destination(job_, outputs);
  if (discard) Ledger::discard(ledger_.place());
  stored_.reset();
  store();
}

void Planning::store() {
  using Role = Staging::Role;
  const LedgerPlace& place = ledger_.place();
  const auto has_schedule = [&] { return read_schedule(place.path_of(kScheduleFile)) == ledger_.schedule(); };
  const auto has_shares = [&] { return os::exists(place.path_of(kSharesFile)); };
  if (stored_ == plan_ && has_schedule() && has_shares()) return;

  Staging staging(place.folder(), outline_.policy.sync, job_.stop());
  write_parcels(staging.create(std::string(kSharesFile), Role::content), pack_shares(survey_.divided));
  staging.create_with(kPlanFile, Role::content, to_json(plan_));
  staging.create_with(kScheduleFile, Role::marker, to_json(ledger_.schedule()));
  // Other tasks may have stored the same since, and be reading it now.
  staging.publish([&] {
    look_up();
    require_same_plan();
    if (stored_ == plan_) staging.withdraw(std::string(kPlanFile));
    if (!has_schedule()) return;
    staging.withdraw(std::string(kScheduleFile));
    if (has_shares()) staging.withdraw(std::string(kSharesFile));
  });
}

}  // namespace lmprep
