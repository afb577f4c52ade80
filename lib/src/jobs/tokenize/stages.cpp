// tokenize in shards. It has no dictionary, so it begins with `encode`.

#include "jobs/tokenize/passes.hpp"
#include "options/described.hpp"
#include "stages/joining.hpp"
#include "stages/sharded_job.hpp"

namespace lmprep {
namespace {

class ShardedTokenize : public ShardedJob {
 public:
  ShardedTokenize(const TokenizeOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  Outline outline(Job& job) override {
    plan_ = plan_tokenizing(job, options_, sharding_.keep_shards);
    JobResumeKey key = options_in_key(options_);
    key["the command"] = "tokenize";
    key["the tokenizer"] = hash_in_key(plan_.tokenizer->traits().digest);
    if (options_.chats != nullptr) key["the chat template"] = plan_.examples->template_digest;
    return {.destination = plan_.directory,
            .name = plan_.outputs.front().stem,
            .policy = {options_.overwrite, options_.sync},
            .key = std::move(key),
            .stages = {{Stage::encode, std::bind_front(&ShardedTokenize::encode, this)},
                       {Stage::join, std::bind_front(&ShardedTokenize::join, this)},
                       {Stage::finish, std::bind_front(&ShardedTokenize::finish, this)}}};
  }

  Survey survey(Job& job) override {
    input_ = find_documents(job, options_.input, options_.texts);
    return Survey::of_documents(job, input_, plan_.reading(), sharding_.shards);
  }

  void check_destination(Job& /*job*/, OutputSet& outputs) override {
    claim_datasets(plan_, input_, outputs);
  }

  TokenizeReport report;

 private:
  void encode(const RunningTask& running) const {
    const Source source(running.job, running.inputs_of(running.task.shard).front(), plan_.reading());
    const std::vector<EncodedPart> parts = encode_documents(running.job, plan_, source, running.output);
    TaskRecord record;
    for (std::size_t i = 0; i < parts.size(); ++i)
      stage_part(running, plan_.outputs[i].stem, parts[i], record);
    running.commit(std::move(record));
  }

  void join(const RunningTask& running) const { Joining(running, plan_.outputs).write_range(); }

  void finish(const RunningTask& running) {
    claim_datasets(plan_, input_, running.output);
    Joining joining(running, plan_.outputs);
    running.repeat_warnings(joining.encoded());
    std::vector<OutputPlan> planned = std::move(joining).collect();
    const TextStats& total = planned.front().total;
    total.where.conclude(input_.name);
    if (total.text_bytes == 0 && total.where.is_empty())
      running.job.warn({"the input is empty", input_.name});
    refuse_all_invalid(planned, input_);
    stage_datasets(running.job, plan_, input_, planned, running.output);
    running.commit();
    report = make_report(options_, plan_, input_, planned);
  }

  const TokenizeOptions& options_;
  const Sharding& sharding_;
  TokenizePlan plan_;
  Input input_;  ///< After survey().
};

}  // namespace

ShardStatus plan_shards(const TokenizeOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning, const Monitor& monitor) {
  return plan_sharded_job(ShardedTokenize(options, sharding), options.resources, sharding, planning, monitor);
}

std::optional<TokenizeReport> run_stage(const TokenizeOptions& options, const Sharding& sharding,
                                        const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedTokenize(options, sharding), options.resources, sharding, task, monitor);
}

}  // namespace lmprep
