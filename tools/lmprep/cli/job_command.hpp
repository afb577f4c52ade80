// The bases of the commands that run one of the library's jobs.
#pragma once

#include <string>

#include "cli/command.hpp"
#include "cli/supervisor.hpp"
#include "console/report_json.hpp"
#include "lmprep/shards.hpp"
#include "slurm/task.hpp"

namespace lmprep::cli {

/// Its flags are the described members of `Options`, and those that all jobs have.
template <class Options>
class JobCommand : public Command {
 public:
  void declare(OptionList& flags) final {
    describe(flags, options);
    declare_task_flags(flags, task_flags);
    flags.group("Options");
    declare_own(flags);
  }

 protected:
  /// For flags that the library has no member for.
  virtual void declare_own(OptionList& /*flags*/) {}

  /// Calls `job(options, monitor)` with progress, warnings and signals seen to.
  template <class Job>
  auto supervise(Job job) {
    const Supervisor supervisor(task_flags, options.resources);
    return job(options, supervisor.monitor());
  }

  Options options;
  TaskFlags task_flags;
};

/// For a job that ends with a report, which it prints as a summary or as JSON.
template <class Options>
class ReportingCommand : public JobCommand<Options> {
 protected:
  void declare_own(OptionList& flags) override {
    flags.group(kRunningHeading);
    declare_json_flag(flags, json_flag);
  }

  /// --quiet silences only the summary.
  void tell(const nlohmann::ordered_json& json, const std::string& summary) const {
    if (json_flag) return print_json(json);
    if (!this->task_flags.quiet) print(summary);
  }

  bool json_flag = false;
};

/// What `lmprep cluster` needs of a command.
class Shardable {
 public:
  virtual ~Shardable() = default;
  virtual std::string destination() const = 0;
  virtual bool quiet() const = 0;
  virtual bool wants_json() const = 0;
  virtual ShardStatus plan(const Sharding& sharding, const ShardPlanning& planning) = 0;
  /// The task that finishes the job reports as the whole job does.
  virtual void run_task(const Sharding& sharding, const StageTask& task) = 0;
};

/// For a job that has plan_shards() and run_stage() too. Its report has `timings`.
template <class Options, class Report, Report (*Job)(const Options&, const Monitor&)>
class ShardableCommand : public ReportingCommand<Options>, public Shardable {
 public:
  void run() final {
    refuse_identical_tasks(destination());
    const Report report = this->supervise(Job);
    announce(report, summary(report) + throughput(report));
  }

  bool quiet() const final { return this->task_flags.quiet; }
  bool wants_json() const final { return this->json_flag; }

  ShardStatus plan(const Sharding& sharding, const ShardPlanning& planning) final {
    return plan_shards(this->options, sharding, planning, {.on_warning = warn_once});
  }

  void run_task(const Sharding& sharding, const StageTask& task) final {
    const auto report = this->supervise([&](const Options& given, const Monitor& monitor) {
      return run_stage(given, sharding, task, monitor);
    });
    // Its time is only the last stage's, so it has no throughput.
    if (report) announce(*report, summary(*report));
  }

 protected:
  void declare_own(OptionList& flags) override {
    ReportingCommand<Options>::declare_own(flags);
    flags.toggle("timings", wants_timings_, "Print wall and CPU time for each phase");
  }

  // Both give whole lines.
  virtual std::string summary(const Report& report) const = 0;
  virtual std::string throughput(const Report& report) const = 0;
  /// Gets all that is printed, and would be without --quiet.
  virtual void log(const Report& /*report*/, const std::string& /*text*/) const {}

 private:
  void announce(const Report& report, const std::string& text) const {
    const std::string timings = wants_timings_ ? format_timings(report.timings) : "";
    log(report, text + timings);
    this->tell(report_json(report), text);
    if (!wants_json()) print(timings);
  }

  bool wants_timings_ = false;
};

/// The folder in which a file or a prefix lies.
inline std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

}  // namespace lmprep::cli
