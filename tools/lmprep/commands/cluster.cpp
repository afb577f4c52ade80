#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <optional>

#include "cli/command_line.hpp"
#include "cli/job_command.hpp"
#include "console/shard_status.hpp"
#include "slurm/child_process.hpp"
#include "slurm/launch.hpp"
#include "slurm/queue.hpp"

namespace lmprep::cli {
namespace {

/// Every `of`-th shard of a list, from its `index`-th on.
struct Share {
  std::size_t index = 0;
  std::size_t of = 1;
};

Share parse_share(std::string_view text) {
  const std::size_t slash = text.find('/');
  const Share share{parse_number<std::size_t>("--share", text.substr(0, slash)),
                    parse_number<std::uint32_t>("--share", text.substr(slash + 1))};
  if (share.index >= share.of) throw Error(ErrorKind::usage, "--share takes I/M, with I from 0 to M - 1");
  return share;
}

std::vector<std::string> shardable_commands() {
  std::vector<std::string> names;
  for (const CommandInfo& info : all_commands()) {
    if (dynamic_cast<Shardable*>(info.make().get()) != nullptr) names.emplace_back(info.name);
  }
  return names;
}

class ClusterCommand : public Command {
 public:
  void declare(OptionList& flags) override {
    flags.number("shards", job_.sharding.shards, "Divide the training text into N parts").required();
    flags.toggle("keep-shards", job_.sharding.keep_shards,
                 "Leave a dataset for each shard instead of joining them");
    flags.toggle("restart", planning_.restart, "Discard the work of an earlier run instead of resuming it");
    declare_json_flag(flags, wants_json_);
    declare_nested_command(flags, shardable_commands(), job_.command, "The job, as it would be run whole");

    flags.group("Where (default: as srun steps in an allocation, and else as job arrays)");
    flags.action("sbatch", "\"FLAGS\"", "Submit job arrays with these flags, from an allocation too",
                 [this](const std::string& text) { sbatch_flags_ = parse_sbatch_flags(text); });
    flags.toggle("wait", wait_, "Return only when the submitted jobs have ended");
    flags.toggle("dry-run", planning_.dry_run, "Print the scripts, and neither run nor write anything");
    flags.toggle("local", local_, "Run the shards here in turn, without Slurm");

    flags.group("One stage by hand, for another scheduler");
    Option::Words stage_names;
    for (const Stage stage : all_stages()) stage_names.emplace_back(to_string(stage));
    Option& stage = flags.choice("stage", stage_place_, stage_names, "Run this stage here");
    stage.preset.clear();
    stage.set = [this, set = stage.set](const Option::Words& name) {
      set(name);
      by_hand_ = true;
    };
    flags.action("shard", "LIST", "Only these shards, from 0, such as 3 or 0-3,7 (default: all)",
                 [this](const std::string& text) { shards_ = parse_shards(text); });
    flags.action("share", "I/M", "Of those, every Mth from the Ith on",
                 [this](const std::string& text) { share_ = parse_share(text); });
  }

  void run() override {
    check_flags();
    if (wants_json_) job_.command.emplace_back("--json");  // the task that finishes the job prints the report
    if (!parse_job()) return;
    if (planning_.dry_run && command_->wants_json())
      throw Error(ErrorKind::usage, "--dry-run prints scripts, so --json does not go with it");
    if (by_hand_) return run_stage_here();
    const auto slurm = slurm_environment();
    if (local_) refuse_identical_tasks(command_->destination());
    if (!local_ && slurm && slurm->task != 0) return;  // under `srun -n 4`, the first task drives all nodes
    const bool submits = !local_ && (!slurm || sbatch_flags_);
    if (submits && !planning_.dry_run) refuse_earlier_submission();

    const ShardStatus status = command_->plan(job_.sharding, planning_);
    if (status.finished() && command_->wants_json()) return print_json(status_json({status}));
    if (status.finished()) return tell("this job has finished already, and its outputs are in place");
    if (submits) return submit(status);
    for (const StageStatus& stage : status.stages) {
      if (stage.unfinished().empty()) continue;
      tell(fmt::format("{}: {} of {} to run", to_string(stage.stage), format_count(stage.unfinished().size()),
                       counted(stage.tasks.size(), "task")));
      if (local_) {
        run_here(stage.stage, stage.unfinished());
      } else {
        run_step(status, stage, *slurm);
      }
    }
  }

 private:
  void check_flags() const {
    const auto refuse = [](bool condition, std::string cause) {
      if (condition) throw Error(ErrorKind::usage, std::move(cause) + "; see 'lmprep cluster --help'");
    };
    refuse(job_.command.empty(), "the job is missing, as in: lmprep cluster --shards 8 preprocess FLAGS");
    for (const char* own :
         {"--shards", "--keep-shards", "--restart", "--sbatch", "--wait", "--dry-run", "--local"})
      refuse(std::ranges::count(job_.command, own) != 0,
             fmt::format("{} goes before '{}'", own, job_.command[0]));
    refuse(local_ && sbatch_flags_, "--local submits nothing, so --sbatch does not go with it");
    refuse(by_hand_ && (sbatch_flags_ || planning_.dry_run || planning_.restart),
           "--stage runs one stage here, so --sbatch, --dry-run and --restart do not go with it");
    refuse(!by_hand_ && (!shards_.empty() || share_.of != 1), "--shard and --share need --stage");
  }

  /// Returns false if it printed the job's help instead.
  bool parse_job() {
    const std::string& name = job_.command.front();
    if (std::ranges::count(shardable_commands(), name) == 0)
      throw Error(ErrorKind::usage, fmt::format("'{}' cannot be run in shards", name));
    nested_.emplace(*find_command(name));
    command_ = dynamic_cast<Shardable*>(nested_->command.get());
    return parse_command_line(*nested_, {job_.command.begin() + 1, job_.command.end()});
  }

  void tell(const std::string& news) const {
    if (!command_->quiet() && !command_->wants_json()) print(news + "\n");
  }

  void run_stage_here() {
    const Stage stage = all_stages().at(stage_place_);
    const std::size_t tasks = tasks_of(stage, std::clamp<std::size_t>(job_.sharding.shards, 1, UINT16_MAX));
    std::vector<std::size_t> listed = shards_;
    if (listed.empty()) listed = parse_shards(fmt::format("0-{}", tasks - 1));
    std::vector<std::size_t> own;
    for (std::size_t i = share_.index; i < listed.size(); i += share_.of) own.push_back(listed[i]);
    run_here(stage, own);
  }

  void run_here(Stage stage, const std::vector<std::size_t>& shards) {
    if (planning_.dry_run) return;
    for (const std::size_t shard : shards)
      command_->run_task(job_.sharding, {stage, shard, describe_runner()});
  }

  void run_step(const ShardStatus& status, const StageStatus& stage, const SlurmEnvironment& slurm) {
    const std::vector<std::string> srun = step_command(job_, stage, slurm);
    if (planning_.dry_run) return print(shell_join(srun) + "\n");
    run_child(srun);
    require_done(status.folder, stage.stage);
  }

  /// Before the plan is stored, since --restart would discard the work of running tasks.
  void refuse_earlier_submission() {
    const ShardStatus status = command_->plan(job_.sharding, {.restart = planning_.restart, .dry_run = true});
    refuse_live_jobs(job_names(status), clusters_meant_by(sbatch_flags_.value_or(SbatchFlags())));
  }

  void submit(const ShardStatus& status) {
    nlohmann::ordered_json submitted;
    const auto announce = [&](Stage stage, const std::string& id, std::size_t tasks) {
      submitted.push_back({{"stage", to_string(stage)}, {"job", id}, {"tasks", tasks}});
      if (!command_->wants_json())
        print(fmt::format("{}: job {}, {}\n", to_string(stage), id, counted(tasks, "task")));
    };
    submit_stages(job_, status, {sbatch_flags_.value_or(SbatchFlags()), wait_, planning_.dry_run, announce});
    if (planning_.dry_run) return;
    if (command_->wants_json()) {
      nlohmann::ordered_json json = status_json(shard_status(command_->destination()));
      json["submitted"] = submitted;
      print_json(json);
    }
    if (!wait_)
      return tell("follow them with: lmprep cluster status " + shell_quote(command_->destination()));
    require_done(status.folder, Stage::finish);
    tell("The job has finished, and its outputs are in " + printable(command_->destination()));
  }

  // Only the stages' own records prove success: Slurm can report it for a task that was killed.
  void require_done(const std::string& folder, Stage stage) const {
    for (const ShardStatus& now : shard_status(command_->destination())) {
      if (now.folder != folder) continue;
      if (std::ranges::find(now.stages, stage, &StageStatus::stage)->unfinished().empty()) return;
      std::fputs(format_status(now).c_str(), stderr);
    }
    throw Error(ErrorKind::data, "the job has not finished; the same command resumes it",
                command_->destination());
  }

  ClusterJob job_;
  ShardPlanning planning_;
  std::optional<SbatchFlags> sbatch_flags_;
  bool wait_ = false;
  bool local_ = false;
  bool wants_json_ = false;
  bool by_hand_ = false;
  std::size_t stage_place_ = 0;  ///< In all_stages().
  std::vector<std::size_t> shards_;
  Share share_;
  std::optional<DeclaredCommand> nested_;
  Shardable* command_ = nullptr;
};

const Registration<ClusterCommand> kClusterCommand({
    .name = "cluster",
    .purpose = Purpose::use_machines,
    .summary = "Run a job in resumable shards, on many nodes or on this one",
    .example = "lmprep cluster --shards 64 --sbatch \"--account=nlp --time=1:00:00\" \\\n"
               "      preprocess --only-source --trainpref 'corpus/*.zst' --destdir data-bin",
});

}  // namespace
}  // namespace lmprep::cli
