#include "shards/ledger.hpp"

#include <fmt/core.h>

#include "io/path.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kPlanFile = "plan.json";
constexpr std::string_view kAttemptFile = "attempt.json";

/// Relative to the destination.
std::string ledger_folder(const std::string& name) {
  return fmt::format("{}/cluster/{}", kHiddenFolder, name);
}

/// Relative to where the task publishes.
std::string record_name(const std::string& job, Stage stage) {
  return stage == Stage::finish ? join_path(ledger_folder(job), "done.json") : "done.json";
}

void stage_text(Staging& staging, const std::string& name, std::string_view text) {
  OutputFile& file = staging.create(name, Staging::Role::marker);
  file.write_at(0, text);
  file.close();
}

std::string describe_difference(RunPlan before, RunPlan now) {
  before.facts.merge(before.late_facts);
  now.facts.merge(now.late_facts);
  const auto value_in = [](const RunPlan& plan, const std::string& name) {
    const auto fact = plan.facts.find(name);
    return fact != plan.facts.end() ? fact->second : "absent";
  };
  for (const RunPlan* plan : {&before, &now}) {
    for (const auto& fact : plan->facts) {
      if (value_in(before, fact.first) == value_in(now, fact.first)) continue;
      return fmt::format("{} was {} and is now {}", fact.first, value_in(before, fact.first),
                         value_in(now, fact.first));
    }
  }
  return fmt::format("--shards was {} and is now {}", before.shards, now.shards);
}

}  // namespace

std::vector<std::size_t> StageStatus::unfinished() const {
  std::vector<std::size_t> shards;
  for (std::size_t shard = 0; shard < tasks.size(); ++shard) {
    if (tasks[shard].state != TaskStatus::State::done) shards.push_back(shard);
  }
  return shards;
}

Ledger::Ledger(std::string destination, std::string name, RunPlan plan)
    : destination_(std::move(destination)),
      name_(std::move(name)),
      folder_(join_path(destination_, ledger_folder(name_))),
      plan_(std::move(plan)),
      checksum_(checksum_of(plan_)) {}

std::vector<std::string> Ledger::names_in(const std::string& destination) {
  const std::string all = join_path(destination, ledger_folder(""));
  return os::exists(all) ? os::list(all) : std::vector<std::string>();
}

std::optional<Ledger> Ledger::open(const std::string& destination, const std::string& name) {
  auto plan = read_run_plan(join_path(join_path(destination, ledger_folder(name)), kPlanFile));
  return plan ? std::optional(Ledger(destination, name, std::move(*plan))) : std::nullopt;
}

void Ledger::discard(const std::string& destination, const std::string& name) {
  const std::string folder = join_path(destination, ledger_folder(name));
  remove_tree(folder);
  if (os::exists(join_path(folder, kPlanFile)))
    throw Error(ErrorKind::io, "cannot remove the old plan", folder);
}

std::string Ledger::task_folder(Stage stage, std::size_t shard) const {
  return join_path(folder_, fmt::format("{}-{}", to_string(stage), shard));
}

std::string Ledger::output_of(Stage stage, std::size_t shard) const {
  return stage == Stage::finish ? destination_ : task_folder(stage, shard);
}

std::string Ledger::record_path(Stage stage, std::size_t shard) const {
  return join_path(output_of(stage, shard), record_name(name_, stage));
}

void Ledger::store_plan(bool sync, const std::stop_token& stop) const {
  Staging staging(folder_, sync, stop);
  stage_text(staging, std::string(kPlanFile), to_json(plan_));
  staging.publish([&] {
    if (const auto stored = open(destination_, name_)) {
      require_same_plan(*stored);
      if (stored->plan_ == plan_) staging.withdraw(std::string(kPlanFile));
    }
  });
}

void Ledger::require_same_plan(const Ledger& stored) const {
  if (stored.plan_ == plan_) return;
  const auto finish = read_attempt(join_path(task_folder(Stage::finish, 0), kAttemptFile));
  if (stored.checksum_ == checksum_ && finish && finish->state == TaskStatus::State::failed) return;
  throw Error(ErrorKind::exists,
              fmt::format("the job has changed since it was planned here: {}; undo that to resume, or pass "
                          "'lmprep cluster --restart' to discard its work",
                          describe_difference(stored.plan_, plan_)),
              destination_);
}

// Manifests are small, and differ whenever their datasets do.
bool Ledger::outputs_are_intact(const TaskRecord& finish) const {
  return std::ranges::all_of(finish.files, [&](const auto& file) {
    const std::string path = join_path(destination_, file.first);
    const auto found = os::status(path);
    return found && found->size == file.second.bytes &&
           (found->size > kMiB || digest_file(path) == file.second);
  });
}

std::optional<TaskRecord> Ledger::find_record(Stage stage, std::size_t shard) const {
  // Another node may have written it since this one last looked.
  os::refresh(folder_);
  os::refresh(task_folder(stage, shard));
  auto record = read_task_record(record_path(stage, shard));
  // A straggler from a discarded plan may have left it.
  if (!record || record->plan != checksum_) return std::nullopt;
  if (stage == Stage::finish && !outputs_are_intact(*record)) return std::nullopt;
  return record;
}

bool Ledger::is_done(Stage stage, std::size_t shard) const { return find_record(stage, shard).has_value(); }

TaskRecord Ledger::record(Stage stage, std::size_t shard) const {
  if (auto found = find_record(stage, shard)) return std::move(*found);
  throw Error(ErrorKind::not_found,
              fmt::format("shard {} of the stage '{}' is not done; run it first", shard, to_string(stage)),
              destination_);
}

std::vector<TaskRecord> Ledger::records(Stage stage) const {
  std::vector<TaskRecord> all;
  if (std::ranges::count(plan_.stages, stage) == 0) return all;
  for (std::size_t shard = 0; shard < plan_.tasks_of(stage); ++shard) all.push_back(record(stage, shard));
  return all;
}

std::string Ledger::checked_file(Job& job, Stage stage, std::size_t shard, const TaskRecord& record,
                                 const std::string& name) const {
  std::string path = join_path(output_of(stage, shard), name);
  if (os::exists(path) && digest_file(path, job.workers().loop()) == record.files.at(name)) return path;
  os::try_remove(record_path(stage, shard));
  throw Error(ErrorKind::data, "the stage file is missing or damaged; run the job again to redo its shard",
              path);
}

void Ledger::note_attempt(const StageTask& task, const std::string& failure) const {
  Staging staging(task_folder(task.stage, task.shard), false, {});
  stage_text(staging, std::string(kAttemptFile),
             to_json(TaskStatus{.runner = task.runner, .failure = failure}));
  staging.publish([] {});
}

void Ledger::commit(const StageTask& task, Destination& output, TaskRecord record,
                    const std::function<void()>& check) const {
  record.plan = checksum_;
  record.files = output.staging().digests();
  stage_text(output.staging(), record_name(name_, task.stage), to_json(record));
  output.publish([&] {
    const auto stored = open(destination_, name_);
    if (!stored) throw Error(ErrorKind::not_found, "the job's plan was discarded meanwhile", destination_);
    require_same_plan(*stored);
    if (check) check();
  });
  if (task.stage != Stage::finish) return;
  for (const Stage stage : plan_.stages) {
    for (std::size_t shard = 0; shard < plan_.tasks_of(stage); ++shard) {
      if (stage != Stage::finish) os::try_remove(record_path(stage, shard));
      remove_tree(task_folder(stage, shard));
    }
  }
}

ShardStatus Ledger::fresh_status() const {
  ShardStatus status{name_, folder_};
  for (const Stage stage : plan_.stages)
    status.stages.push_back({stage, std::vector<TaskStatus>(plan_.tasks_of(stage))});
  return status;
}

ShardStatus Ledger::status() const {
  ShardStatus status = fresh_status();
  const bool finished = is_done(Stage::finish, 0);
  for (auto& [stage, tasks] : status.stages) {
    for (std::size_t shard = 0; shard < tasks.size(); ++shard) {
      if (finished || is_done(stage, shard)) {
        tasks[shard].state = TaskStatus::State::done;
      } else if (auto attempt = read_attempt(join_path(task_folder(stage, shard), kAttemptFile))) {
        tasks[shard] = std::move(*attempt);
      }
    }
  }
  return status;
}

std::vector<ShardStatus> shard_status(const std::string& destination) {
  std::vector<ShardStatus> all;
  for (const std::string& name : Ledger::names_in(destination)) {
    if (const auto ledger = Ledger::open(destination, name)) all.push_back(ledger->status());
  }
  return all;
}

}  // namespace lmprep
