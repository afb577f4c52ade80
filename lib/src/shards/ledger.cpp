#include "shards/ledger.hpp"

#include <fmt/core.h>

#include "io/path.hpp"
#include "shards/exchange.hpp"
#include "shards/stage_table.hpp"
#include "store/provenance.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kAttemptFile = "attempt.json";
constexpr std::string_view kRecordFile = "done.json";

/// Relative to the destination.
std::string ledger_folder(const std::string& name) {
  return fmt::format("{}/cluster/{}", kHiddenFolder, name);
}

/// Relative to where the task publishes.
std::string record_name(const std::string& job, Stage stage) {
  return stage == Stage::finish ? join_path(ledger_folder(job), kRecordFile) : std::string(kRecordFile);
}

bool is_task_folder(std::string_view name) {
  const std::size_t dash = name.find('-');
  if (dash == std::string_view::npos) return false;
  return stage_named(name.substr(0, dash)) && parse_decimal<std::size_t>(name.substr(dash + 1));
}

}  // namespace

std::vector<std::size_t> StageStatus::unfinished() const {
  std::vector<std::size_t> shards;
  for (std::size_t shard = 0; shard < tasks.size(); ++shard) {
    if (tasks[shard].state != TaskStatus::State::done) shards.push_back(shard);
  }
  return shards;
}

std::string LedgerPlace::folder() const { return join_path(destination, ledger_folder(name)); }

std::string LedgerPlace::path_of(std::string_view file) const { return join_path(folder(), file); }

std::optional<Ledger> Ledger::open(const LedgerPlace& place) {
  if (auto schedule = read_schedule(place.path_of(kScheduleFile))) return Ledger(place, std::move(*schedule));
  // The first release stored only the plan.
  const std::optional<RunPlan> plan = read_run_plan(place.path_of(kPlanFile));
  if (!plan) return std::nullopt;
  return Ledger(place, {.plan = checksum_of(*plan), .shards = plan->shards, .stages = plan->stages});
}

void Ledger::discard(const LedgerPlace& place) {
  remove_tree(place.folder());
  if (os::exists(place.path_of(kPlanFile)) || os::exists(place.path_of(kScheduleFile)))
    throw Error(ErrorKind::io, "cannot remove the old plan", place.folder());
}

std::size_t Ledger::tasks(Stage stage) const {
  return std::ranges::count(schedule_.stages, stage) == 0 ? 0 : tasks_of(stage, schedule_.shards);
}

std::string Ledger::task_folder(Stage stage, std::size_t task) const {
  return place_.path_of(fmt::format("{}-{}", to_string(stage), task));
}

std::string Ledger::output_of(Stage stage, std::size_t task) const {
  return stage == Stage::finish ? place_.destination : task_folder(stage, task);
}

// Named after the plan, so that a straggler from another one cannot write into these files.
std::string Ledger::joined_folder() const {
  return place_.path_of(fmt::format("joined-{:016x}", schedule_.plan));
}

std::string Ledger::record_path(Stage stage, std::size_t task) const {
  return join_path(output_of(stage, task), record_name(place_.name, stage));
}

// Manifests are small, and differ whenever their datasets do.
bool Ledger::outputs_are_intact(const TaskRecord& finish) const {
  const std::optional<os::Status> record = os::status(record_path(Stage::finish, 0));
  return std::ranges::all_of(finish.files, [&](const auto& file) {
    const std::string path = join_path(place_.destination, file.first);
    return record && os::exists(path) && is_as_listed(path, file.second, record->modified_ns);
  });
}

std::optional<TaskRecord> Ledger::find_record(Stage stage, std::size_t task) const {
  const std::string path = record_path(stage, task);
  if (!os::exists(path)) {  // another node may have written it since this one last looked
    os::refresh(place_.folder());
    os::refresh(task_folder(stage, task));
  }
  std::optional<TaskRecord> record = read_task_record(path);
  if (!record || record->plan != schedule_.plan) return std::nullopt;
  if (stage == Stage::finish && !outputs_are_intact(*record)) return std::nullopt;
  return record;
}

bool Ledger::is_done(Stage stage, std::size_t task) const { return find_record(stage, task).has_value(); }

TaskRecord Ledger::record(Stage stage, std::size_t task) const {
  if (auto found = find_record(stage, task)) return std::move(*found);
  throw Error(ErrorKind::not_found,
              fmt::format("shard {} of the stage '{}' is not done; run it first", task, to_string(stage)),
              place_.destination);
}

std::vector<TaskRecord> Ledger::records(Job& job, Stage stage) const {
  std::vector<std::optional<TaskRecord>> found(tasks(stage));
  job.workers().for_each(found.size(), [&](std::size_t task) { found[task] = find_record(stage, task); });
  std::vector<TaskRecord> all;
  all.reserve(found.size());
  for (std::optional<TaskRecord>& one : found)
    all.push_back(one ? std::move(*one) : record(stage, all.size()));
  return all;
}

void Ledger::forget(Stage stage, std::size_t task) const { os::try_remove(record_path(stage, task)); }

void Ledger::fail_damaged(Stage stage, std::size_t task, const std::string& path) const {
  forget(stage, task);
  throw Error(ErrorKind::data, "the stage file is missing or damaged; run the job again to redo its shard",
              path);
}

std::string Ledger::checked_file(Job& job, Stage stage, std::size_t task, const TaskRecord& record,
                                 const std::string& name) const {
  std::string path = join_path(output_of(stage, task), name);
  if (os::exists(path) && digest_file(path, job.workers().loop()) == record.files.at(name)) return path;
  fail_damaged(stage, task, path);
}

std::string Ledger::checked_parcel(Stage stage, std::size_t task, const std::string& name,
                                   std::size_t parcel) const {
  const std::string path = join_path(output_of(stage, task), name);
  if (std::optional<std::string> found = read_parcel(path, parcel)) return std::move(*found);
  fail_damaged(stage, task, path);
}

void Ledger::note_attempt(const StageTask& task, const std::string& failure) const {
  Staging staging(task_folder(task.stage, task.shard), false, {});
  const TaskStatus attempt{.runner = task.runner, .failure = failure};
  staging.create_with(kAttemptFile, Staging::Role::marker, to_json(attempt));
  staging.publish([] {});
}

bool Ledger::has_failed(Stage stage, std::size_t task) const {
  return status_of(stage, task).state == TaskStatus::State::failed;
}

void Ledger::commit(const StageTask& task, OutputSet& output, TaskRecord record,
                    const std::function<void()>& check) const {
  record.plan = schedule_.plan;
  record.files = output.staging().digests();
  output.staging().create_with(record_name(place_.name, task.stage), Staging::Role::marker, to_json(record));
  output.publish([&] {
    const std::optional<Ledger> stored = open(place_);
    if (!stored || stored->schedule_.plan != schedule_.plan)
      throw Error(ErrorKind::not_found, "the job's plan was discarded meanwhile", place_.destination);
    if (check) check();
    // A twin was quicker, and others may be reading its files by now.
    if (task.stage != Stage::finish && is_done(task.stage, task.shard)) output.staging().withdraw_all();
    if (task.stage != Stage::finish) return;
    os::make_directories(directory_of(publishing_mark()));
    os::File::open_shared(publishing_mark()).close();
  });
}

std::string Ledger::publishing_mark() const {
  return join_path(task_folder(Stage::finish, 0), fmt::format("publishing-{:016x}", schedule_.plan));
}

bool Ledger::has_begun_publishing() const { return os::exists(publishing_mark()); }

void Ledger::clear_work() const {
  remove_tree(joined_folder());  // first: its files are the published ones, and no task may write them again
  for (const std::string& name : os::list(place_.folder())) {
    if (!is_task_folder(name)) continue;
    os::try_remove(join_path(place_.path_of(name), kRecordFile));
    remove_tree(place_.path_of(name));
  }
}

TaskStatus Ledger::status_of(Stage stage, std::size_t task) const {
  TaskStatus status;
  if (is_done(stage, task)) {
    status.state = TaskStatus::State::done;
    return status;
  }
  return read_attempt(join_path(task_folder(stage, task), kAttemptFile)).value_or(status);
}

ShardStatus Ledger::fresh_status() const {
  ShardStatus status{place_.name, place_.folder()};
  for (const Stage stage : schedule_.stages)
    status.stages.push_back({stage, std::vector<TaskStatus>(tasks(stage))});
  return status;
}

ShardStatus Ledger::status() const {
  ShardStatus status = fresh_status();
  const bool finished = is_done(Stage::finish, 0);
  bool next_is_done = finished;
  for (auto stage = status.stages.end(); stage != status.stages.begin();) {
    --stage;
    // The first release got past a helper without it.
    const bool is_past = finished || (is_helper(stage->stage) && next_is_done);
    for (std::size_t task = 0; task < stage->tasks.size(); ++task)
      stage->tasks[task] = is_past ? TaskStatus{TaskStatus::State::done} : status_of(stage->stage, task);
    if (!is_helper(stage->stage)) next_is_done = stage->unfinished().empty();
  }
  return status;
}

std::vector<ShardStatus> shard_status(const std::string& destination) {
  const std::string folder = join_path(destination, ledger_folder(""));
  std::vector<ShardStatus> all;
  if (!os::exists(folder)) return all;
  for (const std::string& name : os::list(folder)) {
    if (const auto ledger = Ledger::open({destination, name})) all.push_back(ledger->status());
  }
  return all;
}

}  // namespace lmprep
