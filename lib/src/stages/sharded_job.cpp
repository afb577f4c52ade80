#include "stages/sharded_job.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "base/require.hpp"
#include "lmprep/wording.hpp"
#include "source/division.hpp"
#include "source/source.hpp"
#include "stages/planning.hpp"
#include "stages/stage_table.hpp"

namespace lmprep {
namespace {

class TaskRunner {
 public:
  TaskRunner(Job& job, const ShardedJob::Outline& outline, const Ledger& ledger)
      : job_(job), outline_(outline), ledger_(ledger) {}

  /// Returns false if there was nothing to do.
  bool run(const StageTask& task) {
    try {
      if (task.shard >= ledger_.tasks(task.stage) || ledger_.is_done(task.stage, task.shard)) return false;
      ledger_.note_attempt(task, "");
      attempt(task);
      return true;
    } catch (const std::bad_alloc&) {
      note_failure(task, "out of memory");
      throw;
    } catch (const std::exception& failure) {
      note_failure(task, failure.what());
      throw;
    }
  }

 private:
  void attempt(const StageTask& task) {
    const auto work = std::ranges::find(outline_.stages, task.stage, &StageWork::stage);
    if (work != outline_.stages.begin()) require_done(std::prev(work)->stage);
    // A task's own folder holds nothing but what an earlier attempt left.
    OutputSet::Policy policy = outline_.policy;
    policy.overwrite |= task.stage != Stage::finish || ledger_.has_begun_publishing();
    policy.is_scratch = task.stage != Stage::finish;
    OutputSet output(job_, ledger_.output_of(task.stage, task.shard), policy);
    work->run({job_, task, ledger_, output});
  }

  /// A stage with a task for each shard may have thousands of records. The next one needs what they say, and
  /// so finds out by itself.
  void require_done(Stage stage) const {
    if (!has_task_for_each_shard(stage)) ledger_.records(job_, stage);
  }

  void note_failure(const StageTask& task, const std::string& failure) const {
    try {
      ledger_.note_attempt(task, failure);
    } catch (const Error&) {  // the first failure is the one to report
    }
  }

  Job& job_;
  const ShardedJob::Outline& outline_;
  const Ledger& ledger_;
};

/// A script may give each stage a task for each shard, and need not know how many it has.
void check_task_number(const StageTask& task, std::size_t shards) {
  const std::size_t tasks = tasks_of(task.stage, shards);
  require(
      task.shard < (task.stage == Stage::finish ? tasks : shards),
      fmt::format("the stage '{}' has {}, counted from 0", to_string(task.stage), counted(tasks, "shard")));
}

/// `finish` always surveys the inputs, so that nothing is published if any of them has changed.
Ledger ledger_for(const StageTask& task, ShardedJob& sharded, Job& job, const ShardedJob::Outline& outline,
                  std::size_t shards) {
  const auto work = std::ranges::find(outline.stages, task.stage, &StageWork::stage);
  if (task.stage != Stage::finish && (work == outline.stages.end() || !work->surveys)) {
    if (std::optional<Ledger> ledger = open_planned(outline, shards)) return std::move(*ledger);
  }
  ShardPlanner planner(sharded, job, outline, shards);
  planner.join_job();
  return planner.ledger();
}

}  // namespace

ShardedJob::Survey ShardedJob::Survey::of_documents(Job& job, const Input& input, const ReadOptions& reading,
                                                    std::size_t shards) {
  Survey survey;
  add_input(survey.key, input);
  std::uint64_t order = 0;
  for (const InputFile& file : input.files) order = hash_block(file.name, order);
  survey.key["the list of inputs"] = hash_in_key(order);
  const Source source(job, input, reading);
  survey.divided = {split_input(input, source.options(), shards, 1, job.stop())};
  return survey;
}

void refuse_unshareable(const InputFile& file) {
  if (file.can_reopen() && file.path != "-") return;
  throw Error(ErrorKind::usage, "shards cannot share a pipe or standard input; save it as a file", file.name);
}

void add_content(JobResumeKey& key, const std::string& name, std::string_view content) {
  key[name_in_key(name)] = fmt::format("{} bytes (XXH3 {:016x})", content.size(), hash_block(content, 0));
}

std::string hash_in_key(std::uint64_t hash) { return fmt::format("XXH3 {:016x}", hash); }

void add_input(JobResumeKey& key, const Input& input) {
  for (const InputFile& file : input.files) {
    refuse_unshareable(file);
    key[name_in_key(file.name)] = size_and_time_of(file);
  }
}

ShardStatus plan_sharded_job(ShardedJob&& sharded, const Resources& resources, const Sharding& sharding,
                             const ShardPlanning& wishes, const Monitor& monitor) {
  return run_job(resources, monitor, [&](Job& job) {
    const ShardedJob::Outline outline = checked_outline(sharded, job, sharding);
    return ShardPlanner(sharded, job, outline, sharding.shards).start_or_resume(wishes);
  });
}

bool run_sharded_task(ShardedJob& sharded, Job& job, const Sharding& sharding, const StageTask& task) {
  const ShardedJob::Outline outline = checked_outline(sharded, job, sharding);
  check_task_number(task, sharding.shards);
  const Ledger ledger = ledger_for(task, sharded, job, outline, sharding.shards);
  if (task.stage != Stage::finish && ledger.is_done(Stage::finish, 0)) return false;
  const bool has_run = TaskRunner(job, outline, ledger).run(task);
  if (task.stage == Stage::finish) ledger.clear_work(job.stop());
  return has_run;
}

}  // namespace lmprep
