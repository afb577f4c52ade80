// One job as many restartable tasks, which any scheduler can run. They share nothing but the
// destination. The result has the bytes of the job run whole.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lmprep/preprocess.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep {

/// They run in the order of all_stages(). A job needs only some of them.
enum class Stage { count, reduce, encode, finish, match, sum, join, deal };

std::vector<Stage> all_stages();
/// `count` and `encode` have a task for each shard, `sum`, `deal` and `join` up to a few dozen, and the
/// others one.
std::size_t tasks_of(Stage stage, std::size_t shards);
std::string_view to_string(Stage stage);

struct Sharding {
  std::size_t shards = 1;
  /// Publishes the shards apart, as `train`, `train1`, ... or `PREFIX_text_document_000000`, ...
  bool keep_shards = false;
};

struct TaskStatus {
  enum class State {
    waiting,
    started,  ///< It is running, or it was killed.
    failed,
    done,
  };

  State state = State::waiting;
  std::string runner;  ///< Of the latest attempt.
  std::string failure;
};

struct StageStatus {
  Stage stage;
  std::vector<TaskStatus> tasks;

  /// The tasks that are not done.
  std::vector<std::size_t> unfinished() const;
};

/// A sharded job in a destination.
struct ShardStatus {
  std::string name;    ///< Of its first dataset.
  std::string folder;  ///< Where its stages keep their files.
  /// Those that the job needs.
  std::vector<StageStatus> stages;

  bool finished() const { return stages.back().unfinished().empty(); }
};

struct ShardPlanning {
  /// Discards the work of an earlier plan.
  bool restart = false;
  /// Writes nothing.
  bool dry_run = false;
};

struct StageTask {
  Stage stage = Stage::count;
  std::size_t shard = 0;
  /// Who runs it, for TaskStatus: a scheduler's job id or log, for example.
  std::string runner = {};
};

/// Checks the job, and stores its plan unless that is there. Throws if the destination holds
/// a plan for the same datasets with other inputs or options. Another release's plan and work are
/// discarded, with a warning. It reads the inputs' first bytes, and looks for a frame wherever it divides a
/// compressed file.
ShardStatus plan_shards(const PreprocessOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning = {}, const Monitor& monitor = {});
ShardStatus plan_shards(const TokenizeOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning = {}, const Monitor& monitor = {});

/// Runs one task, unless it is done or the job does not need it. The stage before it must be done.
/// It stores the plan if that is missing. `finish` checks all of it as plan_shards() does; another task
/// checks the options and its own inputs. Only the task that finishes the job has a report.
std::optional<PreprocessReport> run_stage(const PreprocessOptions& options, const Sharding& sharding,
                                          const StageTask& task, const Monitor& monitor = {});
std::optional<TokenizeReport> run_stage(const TokenizeOptions& options, const Sharding& sharding,
                                        const StageTask& task, const Monitor& monitor = {});

/// The sharded jobs in a destination, finished ones too.
std::vector<ShardStatus> shard_status(const std::string& destination);

}  // namespace lmprep
