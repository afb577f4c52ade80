// learn-bpe in shards. Counting and adding up are divided. Each merge depends on the last, so `finish`
// learns them all.

#include "jobs/learn/passes.hpp"
#include "options/described.hpp"
#include "stages/sharded_job.hpp"
#include "stages/word_counts.hpp"

namespace lmprep {
namespace {

class ShardedLearning : public ShardedJob {
 public:
  ShardedLearning(const LearnBpeOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  Outline outline(Job& job) override {
    require(!sharding_.keep_shards, "learning makes one model from all shards; drop --keep-shards");
    plan_ = plan_learning(job, options_);
    JobResumeKey key = options_in_key(options_);
    key["the command"] = "learn-bpe";
    if (!options_.like.empty()) key["the tokenizer of --like"] = hash_in_key(plan_.kind->traits().digest);
    return {.destination = plan_.directory(),
            .name = plan_.kind->traits().files.front(),
            .policy = {options_.overwrite, options_.sync},
            .key = std::move(key),
            .stages = {{Stage::count, std::bind_front(&ShardedLearning::count, this)},
                       {Stage::sum, &ShardedLearning::sum},
                       {Stage::finish, std::bind_front(&ShardedLearning::finish, this)}}};
  }

  Survey survey(Job& job) override {
    input_ = find_documents(job, options_.input, options_.texts);
    return Survey::of_documents(job, input_, plan_.reading(), sharding_.shards);
  }

  void check_destination(Job& /*job*/, OutputSet& outputs) override { claim_model(plan_, input_, outputs); }

  LearnBpeReport report;

 private:
  static constexpr const char* kCountsFile = "counts";
  // A record has two sets of statistics: of the input, and of the documents' texts in it.
  static constexpr const char* kInputStats = "input";
  static constexpr const char* kDocumentsStats = "documents";

  void count(const RunningTask& running) const {
    const Source source(running.job, running.inputs_of(running.task.shard).front(), plan_.reading());
    const std::unique_ptr<WordTable> pieces = make_piece_table(running.job);
    const ReadAmount read = count_pieces(running.job, plan_, source, running.output, *pieces);
    save_counts(running, *pieces, running.ledger.tasks(Stage::sum));
    TaskRecord record;
    record.texts[kInputStats] = {
        .text_bytes = read.text_bytes, .skipped = read.skipped_records, .where = read.where};
    record.texts[kDocumentsStats] = {.text_bytes = read.document_bytes, .documents = read.documents};
    running.commit(std::move(record));
  }

  /// Adds up one partition of every shard's counts.
  static void sum(const RunningTask& running) {
    running.records(Stage::count);  // throws unless all are done
    save_counts(running, *load_counts(running, Stage::count, running.task.shard), 1);
    running.commit();
  }

  void finish(const RunningTask& running) {
    claim_model(plan_, input_, running.output);
    const std::vector<TaskRecord> counted = running.records(Stage::count);
    running.repeat_warnings(counted);
    const ReadAmount read = amount_in(counted);
    read.where.conclude(input_.name);
    const LearnedModel model =
        learn_merges(running.job, options_, plan_, load_counts(running, Stage::sum, 0), read, input_);
    stage_model(running.job, plan_, model, running.output);
    running.commit();
    report = make_report(options_, model, read, input_);
  }

  static void save_counts(const RunningTask& running, const WordTable& pieces, std::size_t partitions) {
    const auto piece_at = [&](std::size_t index) {
      const auto id = static_cast<WordId>(index);
      return WordCount{pieces.word(id), pieces.count(id)};
    };
    write_word_counts(running.job, pieces.id_bound(), piece_at, partitions, running.create(kCountsFile));
  }

  /// The sum of one partition from each of a stage's tasks.
  static std::unique_ptr<WordTable> load_counts(const RunningTask& running, Stage stage,
                                                std::size_t partition) {
    const Ledger& ledger = running.ledger;
    const auto read = [&](std::size_t task) {
      return ledger.checked_partition(stage, task, kCountsFile, partition);
    };
    std::unique_ptr<WordTable> sums = make_piece_table(running.job);
    add_word_counts(running.job, ledger.tasks(stage), read, *sums);
    return sums;
  }

  static ReadAmount amount_in(const std::vector<TaskRecord>& records) {
    TextStats input;
    TextStats documents;
    for (const TaskRecord& record : records) {
      input += record.texts.at(kInputStats);
      documents += record.texts.at(kDocumentsStats);
    }
    return {input.text_bytes, documents.documents, documents.text_bytes, input.skipped, input.where};
  }

  const LearnBpeOptions& options_;
  const Sharding& sharding_;
  LearnPlan plan_;
  Input input_;  ///< After survey().
};

}  // namespace

ShardStatus plan_shards(const LearnBpeOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning, const Monitor& monitor) {
  return plan_sharded_job(ShardedLearning(options, sharding), options.resources, sharding, planning, monitor);
}

std::optional<LearnBpeReport> run_stage(const LearnBpeOptions& options, const Sharding& sharding,
                                        const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedLearning(options, sharding), options.resources, sharding, task, monitor);
}

}  // namespace lmprep
