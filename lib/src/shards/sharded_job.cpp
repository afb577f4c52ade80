#include "shards/sharded_job.hpp"

#include <fmt/core.h>

#include "base/hash.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kMostShards = 10000;
constexpr std::size_t kWarningsRepeated = 20;

std::string spelled_value(const Manifest::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return "'" + printable(*text) + "'";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  return "given";
}

ShardedJob::Outline checked_outline(ShardedJob& sharded, Job& job, bool thorough) {
  ShardedJob::Outline outline = sharded.outline(job, thorough);
  // A dot would hide the folder, and ".." would leave the ledger.
  if (outline.name.empty() || outline.name.starts_with('.')) outline.name.insert(0, "_");
  return outline;
}

void begin_job(ShardedJob& sharded, Job& job, const ShardedJob::Outline& outline, const Ledger& ledger,
               bool restart) {
  Destination destination(job, outline.destination, outline.policy);
  sharded.check_destination(job, destination);
  if (restart) Ledger::discard(outline.destination, outline.name);
  ledger.store_plan(outline.policy.sync, job.stop());
}

}  // namespace

void RunningTask::commit(std::map<std::string, Tally> texts, const std::function<void()>& check) const {
  job.begin_phase("publish");
  ledger.commit(task, output, {.texts = std::move(texts), .warnings = job.warnings()}, check);
}

void RunningTask::repeat_warnings(const std::vector<TaskRecord>& records) const {
  std::size_t left_out = 0;
  for (const TaskRecord& record : records) {
    for (const Message& warning : record.warnings) {
      const auto same = [&](const Message& given) { return to_string(given) == to_string(warning); };
      if (std::ranges::any_of(job.warnings(), same)) continue;
      if (job.warnings().size() < kWarningsRepeated) {
        job.warn(warning);
      } else {
        ++left_out;
      }
    }
  }
  if (left_out != 0) job.warn({fmt::format("the shards' own logs hold {} more warning(s)", left_out)});
}

std::vector<EncodedShard> RunningTask::encoded_shards(const std::vector<TaskRecord>& records,
                                                      const std::string& stem) const {
  job.begin_phase("verify");
  std::vector<EncodedShard> shards;
  for (std::size_t shard = 0; shard < records.size(); ++shard) {
    shards.push_back(
        {join_path(ledger.output_of(Stage::encode, shard), stem), records[shard].texts.at(stem)});
    for (const std::string suffix : {".bin", ".idx"}) {
      ledger.checked_file(job, Stage::encode, shard, records[shard], stem + suffix);
      shards.back().files[suffix] = records[shard].files.at(stem + suffix);
    }
  }
  return shards;
}

void ShardedJob::Outline::add_options(const Manifest& given, const Manifest& defaults) {
  plan.facts["the command"] = given.command;
  for (const auto& [flag, value] : given.options) {
    const auto usual = defaults.options.find(flag);
    if (usual == defaults.options.end() || usual->second != value)
      plan.facts["--" + flag] = spelled_value(value);
  }
}

void refuse_unshareable(const InputFile& file) {
  if (!file.can_reopen() || file.path == "-")
    throw Error(ErrorKind::usage, "shards cannot share a pipe or standard input; save it as a file",
                file.name);
}

void ShardedJob::Outline::add_content(const std::string& name, std::string_view content) {
  plan.facts["the input '" + printable(name) + "'"] =
      fmt::format("{} bytes (XXH3 {:016x})", content.size(), hash_block(content, 0));
}

void ShardedJob::Outline::add_input(const InputFile& file, bool late) {
  refuse_unshareable(file);
  (late ? plan.late_facts : plan.facts)["the input '" + printable(file.name) + "'"] =
      fmt::format("{} bytes (modified at {} ns)", file.stored_size(), file.status.modified_ns);
}

RunPlan new_run_plan(const Sharding& sharding) {
  if (sharding.shards == 0 || sharding.shards > kMostShards)
    throw Error(ErrorKind::usage, fmt::format("--shards takes a number from 1 to {}", kMostShards));
  RunPlan plan{sharding.shards};
  if (sharding.keep_shards) plan.facts["--keep-shards"] = "given";
  return plan;
}

ShardStatus plan_sharded_job(ShardedJob&& sharded, const Resources& resources, const ShardPlanning& planning,
                             const Monitor& monitor) {
  return run_job(resources, monitor, [&](Job& job) {
    const ShardedJob::Outline outline = checked_outline(sharded, job, true);
    const Ledger ledger(outline.destination, outline.name, outline.plan);
    const auto stored = planning.restart ? std::nullopt : Ledger::open(outline.destination, outline.name);
    // A finished job has no work to lose, and its outputs are what --overwrite is about.
    const bool superseded = stored && stored->plan() != ledger.plan() && outline.policy.overwrite &&
                            stored->is_done(Stage::finish, 0);
    if (stored && !superseded) {
      ledger.require_same_plan(*stored);
      if (!planning.dry_run && stored->plan() != ledger.plan())
        ledger.store_plan(outline.policy.sync, job.stop());
      return ledger.status();
    }
    if (!planning.dry_run) begin_job(sharded, job, outline, ledger, planning.restart || superseded);
    return ledger.fresh_status();
  });
}

bool run_sharded_task(ShardedJob& sharded, Job& job, const StageTask& task) {
  const ShardedJob::Outline outline = checked_outline(sharded, job, task.stage == Stage::finish);
  const Ledger ledger(outline.destination, outline.name, outline.plan);
  if (task.shard >= ledger.plan().tasks_of(task.stage)) {
    throw Error(ErrorKind::usage, fmt::format("the stage '{}' has {} shard(s), counted from 0",
                                              to_string(task.stage), ledger.plan().tasks_of(task.stage)));
  }
  const auto stored = Ledger::open(outline.destination, outline.name);
  if (!stored) begin_job(sharded, job, outline, ledger, false);
  if (stored && stored->plan() != ledger.plan()) ledger.store_plan(outline.policy.sync, job.stop());
  try {
    if (std::ranges::count(ledger.plan().stages, task.stage) == 0 || ledger.is_done(Stage::finish, 0) ||
        ledger.is_done(task.stage, task.shard)) {
      return false;
    }
    ledger.note_attempt(task, "");
    // A task's own folder holds nothing but what an earlier attempt left.
    Destination::Policy policy = outline.policy;
    policy.overwrite |= task.stage != Stage::finish;
    Destination output(job, ledger.output_of(task.stage, task.shard), policy);
    sharded.run({job, task, ledger, output});
    return true;
  } catch (const std::exception& failure) {
    try {
      ledger.note_attempt(
          task, dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "out of memory" : failure.what());
    } catch (const Error&) {  // the first failure is the one to report
    }
    throw;
  }
}

void warn_of_idle_shards(Job& job, const std::vector<Input>& shards) {
  const auto idle = static_cast<std::size_t>(
      std::ranges::count_if(shards, [](const Input& shard) { return shard.files.empty(); }));
  if (4 * idle <= shards.size()) return;
  job.warn({fmt::format(
                "{} of the {} shards get no text, since only a plain file can be divided; use fewer shards, "
                "or more and smaller files",
                idle, shards.size()),
            shards.front().name});
}

}  // namespace lmprep
