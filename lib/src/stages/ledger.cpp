#include "stages/ledger.hpp"

#include <fmt/core.h>

#include "io/path.hpp"
#include "output/provenance.hpp"
#include "stages/partitions.hpp"
#include "stages/sealed_json.hpp"
#include "stages/stage_table.hpp"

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
  std::optional<PlanSummary> summary = read_plan_summary(place.path_of(kSummaryFile));
  if (!summary) return std::nullopt;
  return Ledger(place, std::move(*summary));
}

void Ledger::discard(const LedgerPlace& place) {
  remove_tree(place.folder());
  if (os::exists(place.path_of(kPlanFile)) || os::exists(place.path_of(kSummaryFile)))
    throw Error(ErrorKind::io, "cannot remove the old plan", place.folder());
}

bool Ledger::is_half_done_by_other_release(const LedgerPlace& place) {
  return is_from_other_release(place.path_of(kPlanFile)) && !os::exists(place.path_of(kRecordFile));
}

// The plan stays until it is replaced, so that the next run goes on with this after a kill.
void Ledger::discard_work_of_other_release(const LedgerPlace& place) {
  if (!is_from_other_release(place.path_of(kPlanFile))) return;
  for (const std::string& name : os::list(place.folder())) {
    if (name != kPlanFile && !name.starts_with('.')) remove_tree(place.path_of(name));
  }
}

std::size_t Ledger::tasks(Stage stage) const {
  return std::ranges::count(summary_.stages, stage) == 0 ? 0 : tasks_of(stage, summary_.shards);
}

std::string Ledger::task_folder(Stage stage, std::size_t task) const {
  return place_.path_of(fmt::format("{}-{}", to_string(stage), task));
}

std::string Ledger::output_of(Stage stage, std::size_t task) const {
  return stage == Stage::finish ? place_.destination : task_folder(stage, task);
}

// Named after the plan, so that a straggler from another one cannot write into these files.
std::string Ledger::joined_folder() const {
  return place_.path_of(fmt::format("joined-{:016x}", summary_.plan));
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
  if (!record || record->plan != summary_.plan) return std::nullopt;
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

// `reduce` sizes the buckets that `deal` fills by its own node's memory, and may next run on another.
void Ledger::forget(Stage stage, std::size_t task) const {
  for (std::size_t dealer = 0; stage == Stage::reduce && dealer < tasks(Stage::deal); ++dealer)
    forget(Stage::deal, dealer);
  os::try_remove(record_path(stage, task));
}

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

std::string Ledger::checked_partition(Stage stage, std::size_t task, const std::string& name,
                                      std::size_t partition) const {
  const std::string path = join_path(output_of(stage, task), name);
  if (std::optional<std::string> found = read_partition(path, partition)) return std::move(*found);
  fail_damaged(stage, task, path);
}

void Ledger::note_attempt(const StageTask& task, const std::string& failure) const {
  Staging staging(task_folder(task.stage, task.shard), false, {});
  const Attempt attempt{task.runner, failure};
  staging.create_with(kAttemptFile, Staging::Role::marker, stage_file_of(attempt));
  staging.publish([] {});
}

bool Ledger::has_failed(Stage stage, std::size_t task) const {
  return status_of(stage, task).state == TaskStatus::State::failed;
}

void Ledger::commit(const StageTask& task, OutputSet& output, TaskRecord record,
                    const std::function<void()>& check) const {
  record.plan = summary_.plan;
  record.files = output.staging().digests();
  output.staging().create_with(record_name(place_.name, task.stage), Staging::Role::marker,
                               stage_file_of(record));
  output.publish([&] {
    const std::optional<Ledger> stored = open(place_);
    if (!stored || stored->summary_.plan != summary_.plan)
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
  return join_path(task_folder(Stage::finish, 0), fmt::format("publishing-{:016x}", summary_.plan));
}

bool Ledger::has_begun_publishing() const { return os::exists(publishing_mark()); }

void Ledger::clear_work(const std::stop_token& stop) const {
  remove_tree(joined_folder());  // first: its files are the published ones, and no task may write them again
  for (const std::string& name : os::list(place_.folder())) {
    if (!is_task_folder(name)) continue;
    os::try_remove(join_path(place_.path_of(name), kRecordFile));
    remove_tree(place_.path_of(name));
  }
  // A `finish` that was killed after it had published has left its staging folder too, with the old dataset.
  Staging::sweep(place_.destination, stop);
}

TaskStatus Ledger::status_of(Stage stage, std::size_t task) const {
  TaskStatus status;
  if (is_done(stage, task)) {
    status.state = TaskStatus::State::done;
    return status;
  }
  const std::optional<Attempt> attempt = read_attempt(join_path(task_folder(stage, task), kAttemptFile));
  if (!attempt) return status;
  const TaskStatus::State state =
      attempt->failure.empty() ? TaskStatus::State::started : TaskStatus::State::failed;
  return {state, attempt->runner, attempt->failure};
}

ShardStatus Ledger::fresh_status() const {
  ShardStatus status{place_.name, place_.folder()};
  for (const Stage stage : summary_.stages)
    status.stages.push_back({stage, std::vector<TaskStatus>(tasks(stage))});
  return status;
}

ShardStatus Ledger::status() const {
  ShardStatus status = fresh_status();
  const bool finished = is_done(Stage::finish, 0);
  for (StageStatus& stage : status.stages) {
    for (std::size_t task = 0; task < stage.tasks.size(); ++task)
      stage.tasks[task] = finished ? TaskStatus{TaskStatus::State::done} : status_of(stage.stage, task);
  }
  return status;
}

std::vector<LedgerPlace> Ledger::places_in(const std::string& destination) {
  const std::string folder = join_path(destination, ledger_folder(""));
  std::vector<LedgerPlace> places;
  if (!os::exists(folder)) return places;
  for (const std::string& name : os::list(folder)) places.push_back({destination, name});
  return places;
}

std::vector<ShardStatus> shard_status(const std::string& destination) {
  std::vector<ShardStatus> all;
  for (const LedgerPlace& place : Ledger::places_in(destination)) {
    if (const auto ledger = Ledger::open(place)) all.push_back(ledger->status());
  }
  return all;
}

}  // namespace lmprep
