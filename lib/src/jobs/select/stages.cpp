// select in shards. The passes are those of the job that runs whole, with stage files for its exchanges.
//
//   count   judges the rows of a shard's units.
//   sum     if rows are compared, links those with equal keys, in a share of the keys' partitions.
//   reduce  chooses from all statistics and links, and tells each later task its rows.
//   deal    with --shuffle, scatters a share of the units into a bucket for each window.
//   encode  writes a part of each split, and lists the dropped rows of its shard.
//   join, finish  as in any job.
//
// Only planning, `reduce` and `finish` open all inputs. The other tasks take them from the stored plan.

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/hash.hpp"
#include "io/path.hpp"
#include "jobs/select/choice/choice.hpp"
#include "jobs/select/choice/memory.hpp"
#include "jobs/select/dealt_rows.hpp"
#include "jobs/select/dropped_list.hpp"
#include "jobs/select/listed_inputs.hpp"
#include "jobs/select/outputs.hpp"
#include "jobs/select/row_keys.hpp"
#include "jobs/select/row_stats.hpp"
#include "options/described.hpp"
#include "stages/joining.hpp"
#include "stages/partitions.hpp"
#include "stages/sealed_json.hpp"
#include "stages/sharded_job.hpp"
#include "stages/stage_exchange.hpp"

namespace lmprep {
namespace {

constexpr const char* kStatsFile = "stats";    // of `count`
constexpr const char* kKeysFile = "keys";      // of `count`
constexpr const char* kLinksFile = "links";    // of `sum`
constexpr const char* kChoiceFile = "choice";  // of `reduce`

/// The partitions of the plan's file of inputs.
enum Described : std::size_t { kOwnerOfPlan, kListedInputs, kInputFiles };

void add_files(JobResumeKey& key, const RowSet& set) {
  for (const RowFile& file : set.files) {
    const InputFile input{.name = file.path, .path = file.path, .status = file.status};
    add_input(key, {file.path, {input}});
  }
}

class ShardedSelect : public ShardedJob {
 public:
  /// `stage` is that of the task, if this is to run one.
  ShardedSelect(const SelectOptions& options, const Sharding& sharding, std::optional<Stage> stage)
      : options_(options), sharding_(sharding), stage_(stage) {}

  Outline outline(Job& job) override {
    require(!options_.dry_run, "select's --dry-run cannot be run in shards");
    if (stage_ && stage_ != Stage::reduce && stage_ != Stage::finish) follow_stored_plan(job);
    if (!plan_) plan_.emplace(plan_selection(job, options_, &sharding_));
    return {.destination = plan_->directory,
            .name = plan_->stems(kTrainingSplit).front(),
            .policy = {options_.overwrite, options_.sync},
            .key = resume_key(),
            .stages = stages()};
  }

  Survey survey(Job& job) override {
    if (std::exchange(followed_plan_, std::nullopt)) plan_.emplace(plan_selection(job, options_, &sharding_));
    Survey survey;
    add_files(survey.key, plan_->set());
    const std::string input_files = options_.shuffle ? pack_input_files(plan_->set()) : "";
    survey.described = {owner_of_plan(), pack_listed_inputs(plan_->inputs), input_files};
    return survey;
  }

  // Without --memory, the node that plans tells nothing of the one that will choose.
  void check_destination(Job& job, OutputSet& outputs) override {
    if (options_.resources.memory_bytes != 0) require_memory_for_plan(job, *plan_);
    claim_selection(*plan_, outputs);
    check_dictionaries(*plan_, outputs);
  }

  SelectReport report;

 private:
  /// A ledger's name depends on the inputs' languages, so a task finds its own by this.
  std::string owner_of_plan() const {
    std::string owner = fmt::format("select {} {} {}", sharding_.shards, sharding_.keep_shards,
                                    file_name_of(options_.output));
    for (const auto& [name, value] : options_in_key(options_))
      owner += fmt::format(" {:x}", hash_block(value, hash_block(name, 0)));
    return owner;
  }

  // The summary is read first. If the plan is replaced after that, the task cannot commit.
  void follow_stored_plan(Job& job) {
    const std::string owner = owner_of_plan();
    for (const LedgerPlace& place : Ledger::places_in(directory_of(options_.output))) {
      if (place.name.find(file_name_of(options_.output)) == std::string::npos) continue;
      const std::optional<Ledger> ledger = Ledger::open(place);
      const std::string path = place.path_of(kShardInputsFile);
      if (!ledger || read_partition(path, kOwnerOfPlan) != owner) continue;
      const auto read = [&](Described partition) {
        if (std::optional<std::string> bytes = read_partition(path, partition)) return std::move(*bytes);
        throw damaged_stage_file_error(path);
      };
      ListedInputs listed = unpack_listed_inputs(read(kListedInputs));
      if (stage_ == Stage::encode && options_.shuffle) unpack_input_files(read(kInputFiles), listed.set);
      plan_.emplace(plan_selection(job, options_, sharding_, std::move(listed)));
      followed_plan_ = ledger->summary().plan;
      return;
    }
  }

  JobResumeKey resume_key() const {
    JobResumeKey key = options_in_key(options_);
    key["the command"] = "select";
    add_input(key, plan_->tests.texts);
    for (const SelectInputs& dataset : plan_->tests.datasets) add_files(key, dataset.set);
    if (const auto& tokenizer = plan_->inputs.tracks[0].tokenizer)
      key["the tokenizer"] = hash_in_key(tokenizer->traits().digest);
    return key;
  }

  std::vector<StageWork> stages() {
    std::vector<StageWork> all;
    const auto add = [&](Stage stage, auto work) {
      const auto run = [this, work](const RunningTask& running) {
        if (followed_plan_.value_or(running.ledger.summary().plan) != running.ledger.summary().plan)
          throw Error(ErrorKind::not_found, "the job's plan was discarded meanwhile", plan_->directory);
        (this->*work)(running);
      };
      all.push_back({stage, run, stage == Stage::reduce});
    };
    add(Stage::count, &ShardedSelect::count);
    if (plan_->compares_rows()) add(Stage::sum, &ShardedSelect::sum);
    add(Stage::reduce, &ShardedSelect::reduce);
    if (options_.shuffle) add(Stage::deal, &ShardedSelect::deal);
    add(Stage::encode, &ShardedSelect::encode);
    add(Stage::join, &ShardedSelect::join);
    add(Stage::finish, &ShardedSelect::finish);
    return all;
  }

  void count(const RunningTask& running) const {
    const std::size_t shard = running.task.shard;
    StageSink stats(running, kStatsFile, kStatsChannels);
    StageSink keys(running, kKeysFile, plan_->compares_rows() ? KeyLayout(*plan_).channels() : 0);
    judge_units(running.job, *plan_, plan_->first_unit_of(shard, plan_->parts),
                plan_->first_unit_of(shard + 1, plan_->parts), running.output.staging(), stats, keys);
    stats.close();
    keys.close();
    running.commit();
  }

  void sum(const RunningTask& running) const {
    const StageSource keys(running, Stage::count, kKeysFile);
    StageSink links(running, kLinksFile, KeyLayout(*plan_).kinds);
    link_equal_keys(running.job, *plan_, keys, running.task.shard, running.ledger.tasks(Stage::sum), links);
    links.close();
    running.commit();
  }

  void reduce(const RunningTask& running) const {
    running.repeat_warnings(running.records(Stage::count));
    const StageSource stats(running, Stage::count, kStatsFile);
    const StageSource links(running, Stage::sum, kLinksFile);
    StageSink choice(running, kChoiceFile, channel_of(Sent::outcome, plan_->splits() * plan_->parts));
    choose_rows(running.job, *plan_, stats, links, choice).send(choice);
    choice.close();
    // Its record may have been lost while later tasks kept theirs.
    if (!running.ledger.is_done(Stage::reduce, 0)) running.ledger.forget(Stage::reduce, 0);
    running.commit();
  }

  static StageSource choice_for(const RunningTask& running) { return {running, Stage::reduce, kChoiceFile}; }

  void deal(const RunningTask& running) const {
    running.job.begin_phase("scatter");
    deal_rows(running, *plan_, choice_for(running));
    running.commit();
  }

  void encode(const RunningTask& running) const {
    running.job.begin_phase("gather");
    const std::size_t shard = running.task.shard;
    const StageSource choice = choice_for(running);
    TaskRecord record;
    for (std::size_t split = 0; split < plan_->splits(); ++split) {
      const std::size_t part = split * plan_->parts + shard;
      std::optional<DealtRows> dealt;
      if (options_.shuffle) dealt.emplace(running, plan_->form(), part);
      const auto fill = [&](std::size_t window, std::uint64_t rows, WindowWriter& writer) {
        dealt->fill(window, rows, writer);
      };
      const std::vector<EncodedPart> parts =
          gather_part(running.job, *plan_, choice, part, fill, running.output);
      for (std::size_t track = 0; track < parts.size(); ++track)
        stage_part(running, plan_->outputs[split][track].stem, parts[track], record);
    }
    if (!options_.dropped.empty()) {
      const StageSource stats(running, Stage::count, kStatsFile, shard);
      write_dropped_rows(running.job, *plan_, shard, stats, choice, running.create(kDroppedListName));
    }
    running.commit(std::move(record));
  }

  void join(const RunningTask& running) const {
    Joining(running, output_specs_of(*plan_, Outcome::receive(choice_for(running)))).write_range();
  }

  static ExistingFile join_dropped_lists(const RunningTask& running, const std::vector<TaskRecord>& encoded) {
    OutputFile& joined = running.output.staging().create(kDroppedListName, Staging::Role::scratch);
    std::uint64_t offset = 0;
    for (std::size_t shard = 0; shard < encoded.size(); ++shard) {
      const FileRange list(os::File::open(
          running.ledger.checked_file(running.job, Stage::encode, shard, encoded[shard], kDroppedListName)));
      copy_into(joined, offset, list, running.job.workers().loop());
      offset += list.size();
    }
    joined.close();
    return {joined.path(), joined.digest()};
  }

  void finish(const RunningTask& running) {
    claim_selection(*plan_, running.output);
    const Outcome outcome = Outcome::receive(choice_for(running));
    running.repeat_warnings({running.ledger.record(Stage::reduce, 0)});
    Joining joining(running, output_specs_of(*plan_, outcome));
    std::optional<ExistingFile> dropped;
    if (!options_.dropped.empty()) dropped = join_dropped_lists(running, joining.encoded());
    std::vector<OutputPlan> planned = std::move(joining).collect();
    report = stage_selection(*plan_, outcome, planned, dropped, running.output);
    running.commit({}, [&] { refuse_rest_of_pair(*plan_, running.output); });
  }

  const SelectOptions& options_;
  const Sharding& sharding_;
  std::optional<Stage> stage_;
  std::optional<SelectPlan> plan_;  ///< After outline().
  /// The checksum of the stored plan that `plan_` was made from, if it was.
  std::optional<std::uint64_t> followed_plan_;
};

}  // namespace

ShardStatus plan_shards(const SelectOptions& options, const Sharding& sharding, const ShardPlanning& planning,
                        const Monitor& monitor) {
  return plan_sharded_job(ShardedSelect(options, sharding, std::nullopt), options.resources, sharding,
                          planning, monitor);
}

std::optional<SelectReport> run_stage(const SelectOptions& options, const Sharding& sharding,
                                      const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedSelect(options, sharding, task.stage), options.resources, sharding, task,
                        monitor);
}

}  // namespace lmprep
