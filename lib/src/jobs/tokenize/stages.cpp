// The stages of tokenize. It has no dictionary, so it needs only `encode` and `finish`.
#include <fmt/core.h>

#include "base/hash.hpp"
#include "base/strings.hpp"
#include "jobs/tokenize/tokenization.hpp"
#include "shards/sharded_job.hpp"
#include "source/division.hpp"

namespace lmprep {
namespace {

class ShardedTokenize : public ShardedJob {
 public:
  ShardedTokenize(const TokenizeOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  Outline outline(Job& job, bool thorough) override {
    RunPlan run = new_run_plan(sharding_);
    if (sharding_.keep_shards && options_.format != OutputFormat::megatron)
      throw Error(ErrorKind::usage, "--keep-shards needs --format megatron");
    plan_ = plan_tokenizing(job, options_);
    input_ = find_documents(job, options_);

    Outline outline{
        plan_.directory, plan_.datasets.front().stem, {options_.overwrite, options_.sync}, std::move(run)};
    outline.plan.stages = {Stage::encode, Stage::finish};
    outline.add_options(all_options(options_), all_options({}));
    outline.plan.facts["the tokenizer"] = fmt::format("XXH3 {:016x}", plan_.tokenizer->traits().digest);
    std::uint64_t order = 0;
    for (const InputFile& file : input_.files) {
      outline.add_input(file);
      order = hash_block(file.name, order);
    }
    outline.plan.facts["the list of inputs"] = fmt::format("XXH3 {:016x}", order);
    if (thorough) {
      probe(job, input_, plan_.reading);
      warn_of_idle_shards(job, shards(job));
    }
    return outline;
  }

  void check_destination(Job& job, Destination& destination) override {
    Tokenization(job, options_, plan_, destination).check_destination();
  }

  void run(const RunningTask& running) override {
    Tokenization tokenization(running.job, options_, plan_, running.output);
    running.task.stage == Stage::encode ? encode(running, tokenization) : finish(running, tokenization);
  }

  TokenizeReport report;

 private:
  static Manifest all_options(const TokenizeOptions& options) {
    Manifest manifest = manifest_of(options);

    manifest.options["json-keys"] = list_some(options.json_keys, SIZE_MAX);
    return manifest;
  }

  std::vector<Input> shards(Job& job) const {
    return split_input(input_, plan_.reading, sharding_.shards, 1, job.stop());
  }

  void encode(const RunningTask& running, Tokenization& tokenization) const {
    const TokenizeReport part = tokenization.encode_part(shards(running.job)[running.task.shard]);
    std::map<std::string, Tally> tallies;
    for (std::size_t i = 0; i < part.datasets.size(); ++i) {
      tallies[plan_.datasets[i].stem] = {.text_bytes = part.text_bytes,
                                         .lines = part.datasets[i].sentences,
                                         .tokens = part.datasets[i].tokens,
                                         .documents = part.datasets[i].documents,
                                         .skipped = part.skipped_records};
    }
    running.commit(std::move(tallies));
  }

  void finish(const RunningTask& running, Tokenization& tokenization) {
    tokenization.check_destination();
    const std::vector<TaskRecord> records = running.ledger.records(Stage::encode);
    running.repeat_warnings(records);
    for (const TokenizePlan::Dataset& dataset : plan_.datasets) {
      report.datasets.push_back(tokenization.assemble(
          input_, dataset, running.encoded_shards(records, dataset.stem), sharding_.keep_shards));
    }
    for (const TaskRecord& record : records) {
      const Tally& tally = record.texts.at(plan_.datasets.front().stem);
      report.text_bytes += tally.text_bytes;
      report.skipped_records += tally.skipped;
    }
    if (report.text_bytes == 0) running.job.warn({"the input is empty", input_.name});
    check_documents(running.job, input_, report);
    running.commit({}, [&] { tokenization.check_destination(); });
  }

  const TokenizeOptions& options_;
  const Sharding& sharding_;
  TokenizePlan plan_;
  Input input_;
};

}  // namespace

ShardStatus plan_shards(const TokenizeOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning, const Monitor& monitor) {
  return plan_sharded_job(ShardedTokenize(options, sharding), options.resources, planning, monitor);
}

std::optional<TokenizeReport> run_stage(const TokenizeOptions& options, const Sharding& sharding,
                                        const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedTokenize(options, sharding), options.resources, task, monitor);
}

}  // namespace lmprep
