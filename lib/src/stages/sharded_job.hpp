// What every kind of sharded job shares: planning, resuming, and running one task. It knows no job.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "source/read_options.hpp"
#include "stages/running_task.hpp"

namespace lmprep {

struct StageWork {
  Stage stage;
  /// Ends with `commit()`.
  std::function<void(const RunningTask&)> run;
  /// Whether its tasks hold all inputs against the plan, as `finish` always does.
  bool surveys = false;
};

class ShardedJob {
 public:
  /// What follows from the options, at a cost that does not grow with the inputs. Every task has it.
  struct Outline {
    std::string destination;
    std::string name;  ///< Of its first dataset, which tells it from other jobs in the destination.
    OutputSet::Policy policy;
    JobResumeKey key;
    /// In running order.
    std::vector<StageWork> stages = {};
  };

  /// What follows from all of the inputs. Only planning and `finish` have it.
  struct Survey {
    JobResumeKey key;
    /// Of the inputs that only `finish` reads.
    JobResumeKey finish_key;
    /// For each text that is divided, its shards. A job may have none.
    std::vector<std::vector<Input>> divided;
    /// A job without those may give its tasks these partitions instead.
    std::vector<std::string> described = {};

    /// Divides a job's only input.
    static Survey of_documents(Job& job, const Input& input, const ReadOptions& reading, std::size_t shards);
  };

  virtual ~ShardedJob() = default;
  virtual Outline outline(Job& job) = 0;
  /// After outline(). It opens each input and warns, as the job does when run whole.
  virtual Survey survey(Job& job) = 0;
  /// Throws if the job could not publish. Called once, before its plan is stored.
  virtual void check_destination(Job& job, OutputSet& outputs) = 0;
};

/// Throws for an input that only one task could read.
void refuse_unshareable(const InputFile& file);
/// Adds an input's files by their sizes and times. Throws as refuse_unshareable() does.
void add_input(JobResumeKey& key, const Input& input);
/// Adds a small input by its content.
void add_content(JobResumeKey& key, const std::string& name, std::string_view content);
/// An entry's value for what is known by its hash.
std::string hash_in_key(std::uint64_t hash);

ShardStatus plan_sharded_job(ShardedJob&& sharded, const Resources& resources, const Sharding& sharding,
                             const ShardPlanning& wishes, const Monitor& monitor);
/// Returns false if there was nothing to do.
bool run_sharded_task(ShardedJob& sharded, Job& job, const Sharding& sharding, const StageTask& task);

/// Gives `sharded.report` if the task has finished the job.
template <std::derived_from<ShardedJob> Sharded>
auto run_and_report(Sharded&& sharded, const Resources& resources, const Sharding& sharding,
                    const StageTask& task, const Monitor& monitor) {
  return run_job(resources, monitor, [&](Job& job) -> std::optional<decltype(sharded.report)> {
    if (!run_sharded_task(sharded, job, sharding, task) || task.stage != Stage::finish) return std::nullopt;
    sharded.report.warnings = job.warnings();
    sharded.report.timings = job.finish();
    return std::move(sharded.report);
  });
}

}  // namespace lmprep
