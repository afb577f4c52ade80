// select in shards.
//
//   count   judges the rows of a shard's units.
//   reduce  chooses from all statistics, and tells each later task its rows.
//   deal    with --shuffle, scatters the same shard's rows into a bucket for each window.
//   encode  writes a part of each split, from the inputs or from the buckets of every task of `deal`.
//   join, finish  as in any job.
//
// sharded_rows.hpp says what `reduce`, `deal` and `encode` send each other.

#include <map>
#include <mutex>

#include "jobs/select/outputs.hpp"
#include "jobs/select/report.hpp"
#include "jobs/select/sharded_rows.hpp"
#include "options/described.hpp"
#include "stages/joining.hpp"
#include "stages/partitions.hpp"
#include "stages/sharded_job.hpp"

namespace lmprep {
namespace {

/// Of `count`, with a partition for each array.
constexpr const char* kStatsFile = "stats";

void add_files(JobResumeKey& key, const RowSet& set) {
  for (const RowFile& file : set.files) {
    const InputFile input{.name = file.path, .path = file.path, .status = file.status};
    add_input(key, {file.path, {input}});
  }
}

class ShardedSelect : public ShardedJob {
 public:
  ShardedSelect(const SelectOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  Outline outline(Job& job) override {
    require(!options_.dry_run, "select's --dry-run cannot be run in shards");
    plan_.emplace(plan_selection(job, options_, &sharding_));
    return {.destination = plan_->directory,
            .name = plan_->stems(kTrainingSplit).front(),
            .policy = {options_.overwrite, options_.sync},
            .key = resume_key(),
            .stages = stages()};
  }

  Survey survey(Job& /*job*/) override { return {}; }

  void check_destination(Job& /*job*/, OutputSet& outputs) override {
    claim_selection(*plan_, outputs);
    check_dictionaries(*plan_, outputs);
  }

  SelectReport report;

 private:
  /// Every task needs the list of units, and so looks at all inputs. Nothing is left for a survey.
  JobResumeKey resume_key() const {
    JobResumeKey key = options_in_key(options_);
    key["the command"] = "select";
    add_input(key, plan_->tests.texts);
    for (const SelectInputs& dataset : plan_->tests.datasets) add_files(key, dataset.set);
    add_files(key, plan_->set());
    if (const auto& tokenizer = plan_->inputs.tracks[0].tokenizer)
      key["the tokenizer"] = hash_in_key(tokenizer->traits().digest);
    return key;
  }

  std::vector<StageWork> stages() {
    std::vector<StageWork> all;
    const auto add = [&](Stage stage, auto run) { all.push_back({stage, std::bind_front(run, this)}); };
    add(Stage::count, &ShardedSelect::count);
    add(Stage::reduce, &ShardedSelect::reduce);
    if (options_.shuffle) add(Stage::deal, &ShardedSelect::deal);
    add(Stage::encode, &ShardedSelect::encode);
    add(Stage::join, &ShardedSelect::join);
    add(Stage::finish, &ShardedSelect::finish);
    return all;
  }

  void count(const RunningTask& running) const {
    const std::size_t begin = first_unit_of_shard(*plan_, running.task.shard, sharding_.shards);
    const std::size_t end = first_unit_of_shard(*plan_, running.task.shard + 1, sharding_.shards);
    // Runs of units arrive in any order.
    std::mutex mutex;
    std::map<std::size_t, RowStats> runs;
    judge_units(running.job, *plan_, begin, end, running.output.staging(),
                [&](std::size_t run, RowStats stats) {
                  const std::scoped_lock lock(mutex);
                  runs[run] = std::move(stats);
                });
    RowStats all(stats_arrays(options_));
    for (std::size_t array = 0; array < all.size(); ++array) {
      // The temporary frees each piece once it is copied.
      for (auto& run : runs) all[array] += std::string(std::move(run.second[array]));
    }
    write_partitions(running.create(kStatsFile), all);
    running.commit();
  }

  void reduce(const RunningTask& running) const {
    const std::vector<TaskRecord> counted = running.records(Stage::count);
    running.repeat_warnings(counted);
    const auto read_array = [&](std::size_t task, std::size_t array) {
      return running.ledger.checked_partition(Stage::count, task, kStatsFile, array);
    };
    const StatsSource stats{counted.size(), read_array};
    OutputFile* dropped = options_.dropped.empty() ? nullptr : &running.create(kDroppedListName);
    send_choice(running, *plan_, choose_rows(running.job, *plan_, stats, dropped));
    running.commit();
  }

  void deal(const RunningTask& running) const {
    running.job.begin_phase("scatter");
    scatter_shard(running, *plan_, receive_outcome(running.ledger));
    running.commit();
  }

  void encode(const RunningTask& running) const {
    running.job.begin_phase("gather");
    const Outcome outcome = receive_outcome(running.ledger);
    TaskRecord record;
    for (std::size_t split = 0; split < plan_->splits(); ++split) {
      const std::vector<std::string> stems = plan_->stems(split);
      const std::vector<EncodedPart> parts = gather_part(running, *plan_, outcome, split);
      for (std::size_t track = 0; track < parts.size(); ++track)
        stage_part(running, stems[track], parts[track], record);
    }
    running.commit(std::move(record));
  }

  void join(const RunningTask& running) const {
    Joining(running, output_specs_of(*plan_, receive_outcome(running.ledger))).write_range();
  }

  void finish(const RunningTask& running) {
    claim_selection(*plan_, running.output);
    const Outcome outcome = receive_outcome(running.ledger);
    const TaskRecord reduced = running.ledger.record(Stage::reduce, 0);
    running.repeat_warnings({reduced});
    std::vector<OutputPlan> planned = Joining(running, output_specs_of(*plan_, outcome)).collect();
    std::optional<ExistingFile> dropped;
    if (!options_.dropped.empty()) {
      dropped = {running.ledger.checked_file(running.job, Stage::reduce, 0, reduced, kDroppedListName),
                 reduced.files.at(kDroppedListName)};
    }
    report = stage_selection(*plan_, outcome, planned, dropped, running.output);
    running.commit({}, [&] { refuse_rest_of_pair(*plan_, running.output); });
  }

  const SelectOptions& options_;
  const Sharding& sharding_;
  std::optional<SelectPlan> plan_;  ///< After outline().
};

}  // namespace

ShardStatus plan_shards(const SelectOptions& options, const Sharding& sharding, const ShardPlanning& planning,
                        const Monitor& monitor) {
  return plan_sharded_job(ShardedSelect(options, sharding), options.resources, sharding, planning, monitor);
}

std::optional<SelectReport> run_stage(const SelectOptions& options, const Sharding& sharding,
                                      const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedSelect(options, sharding), options.resources, sharding, task, monitor);
}

}  // namespace lmprep
