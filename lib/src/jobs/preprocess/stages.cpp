// The main job in shards. Each stage runs some passes of the whole job, on a plan cut down to its shard.
#include "dataset/names.hpp"
#include "jobs/preprocess/preprocessor.hpp"
#include "options/described.hpp"
#include "source/division.hpp"
#include "stages/joining.hpp"
#include "stages/partitions.hpp"
#include "stages/sharded_job.hpp"
#include "stages/word_counts.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

/// A target's shard must start at the same line as the source's. The finer its lines are counted, the
/// less has to be read to find that line.
constexpr std::size_t kPiecesOfKeptTarget = 16;

/// The rest is small or a mere copy, and is left to `finish`.
bool is_encoded_in_shards(const TextPlan& text) {
  return text.is_training_text() && text.output == TextPlan::Output::dataset;
}

void check_keeping(const PreprocessOptions& o, const Plan& plan) {
  require(!o.dict_only && o.dataset_impl != DatasetImpl::raw,
          "--keep-shards needs datasets; drop it, --dict-only or --dataset-impl raw");
  require(o.align_suffix.empty() && o.alignfile.empty(),
          "--keep-shards cannot keep alignments, which are one file; drop it");
  require(!o.only_source || !plan.texts.front().reading.lines_are_paired,
          "--keep-shards can align a pair's shards only if it makes both sides; drop --only-source");
}

/// Sides that come from the same records are divided alike, with no need to count their lines.
bool has_same_files(const Input& a, const Input& b) {
  return std::ranges::equal(a.files, b.files, {}, &InputFile::name, &InputFile::name);
}

/// The job's training texts, which are what is divided.
std::vector<TextPlan*> divided_texts(Plan& plan) {
  std::vector<TextPlan*> texts;
  for (TextPlan& text : plan.texts) {
    if (text.is_training_text()) texts.push_back(&text);
  }
  return texts;
}

/// Gives the training texts a shard's inputs, and drops those that are not `wanted` and all other texts.
void narrow_to_shard(Job& job, Plan& plan, ShardInputs inputs,
                     const std::function<bool(const TextPlan&)>& wanted) {
  const std::vector<TextPlan*> texts = divided_texts(plan);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    texts[i]->aligned = false;
    if (wanted(*texts[i])) texts[i]->source.emplace(job, std::move(inputs.at(i)), texts[i]->reading);
  }
  for (DictionaryPlan& dictionary : plan.dictionaries)
    std::erase_if(dictionary.texts, [](const TextPlan* text) { return !text->source; });
}

class ShardedPreprocess : public ShardedJob {
 public:
  ShardedPreprocess(const PreprocessOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  Outline outline(Job& job) override {
    require(!options_.trainpref.empty(), "shards divide the training text; pass --trainpref");
    Plan plan = plan_training(job);
    require(!plan.texts.empty(), "there is no text to divide; run the job without shards");
    if (sharding_.keep_shards) check_keeping(options_, plan);
    const auto encoded = std::ranges::count_if(plan.texts, is_encoded_in_shards);
    is_pair_ = encoded == 2 && (sharding_.keep_shards || !options_.exact_fairseq);

    Outline outline{options_.destdir, plan.texts.front().stem, policy_of(options_), options_in_key(options_)};
    outline.key["the command"] = "preprocess";
    for (const auto& [name, model] : plan.subwords)
      add_content(outline.key, name, std::to_string(model->traits().digest));
    bool builds = false;
    for (const DictionaryPlan& dictionary : plan.dictionaries) {
      builds |= !dictionary.supplied;
      if (dictionary.supplied) add_dictionary(outline.key, *dictionary.supplied, job.stop());
    }

    const auto add_stage = [&](bool needed, Stage stage, auto run) {
      if (needed) outline.stages.push_back({stage, std::bind_front(run, this)});
    };
    add_stage(builds || is_pair_, Stage::count, &ShardedPreprocess::count);
    add_stage(is_pair_, Stage::match, &ShardedPreprocess::match);
    add_stage(builds, Stage::sum, &ShardedPreprocess::sum);
    add_stage(builds, Stage::reduce, &ShardedPreprocess::reduce);
    add_stage(encoded != 0, Stage::encode, &ShardedPreprocess::encode);
    add_stage(encoded != 0, Stage::join, &ShardedPreprocess::join);
    add_stage(true, Stage::finish, &ShardedPreprocess::finish);
    return outline;
  }

  Survey survey(Job& job) override {
    Plan& plan = whole_.emplace(plan_outputs(job, options_, subwords_));
    open_inputs(job, options_, plan);
    Survey survey;
    const std::vector<TextPlan*> divided = divided_texts(plan);
    for (const TextPlan* text : plan.all_texts()) {
      const bool is_divided = std::ranges::count(divided, text) != 0;
      add_input(is_divided ? survey.key : survey.finish_key, text->input());
    }
    for (const TextPlan* text : divided) {
      const bool is_cut_again = keeps_pair() && !has_same_files(text->input(), divided.front()->input());
      const std::size_t pieces = is_cut_again ? kPiecesOfKeptTarget : 1;
      divided_.push_back(split_input(text->input(), text->reading, sharding_.shards, pieces, job.stop()));
    }
    survey.divided = divided_;
    return survey;
  }

  void check_destination(Job& /*job*/, OutputSet& outputs) override {
    refuse_existing_dictionaries(*whole_, outputs);
  }

  PreprocessReport report;

 private:
  /// Counts a shard's words, and the lines of both sides of a pair.
  void count(const RunningTask& running) {
    Plan plan = plan_training(running.job);
    const auto wanted = [&](const TextPlan& text) { return text.counted || is_pair_; };
    narrow_to_shard(running.job, plan, running.inputs_of(running.task.shard), wanted);
    for (TextPlan& text : plan.texts) text.output = TextPlan::Output::none;
    for (DictionaryPlan& dictionary : plan.dictionaries) dictionary.limits = {.padding_factor = 1};

    Preprocessor passes(running.job, options_, plan, running.output);
    passes.load_dictionaries();
    passes.count_words();
    passes.rank_words();
    passes.encode_texts();
    for (const auto& [dictionary, name] : built_dictionaries(plan))
      save_counts(running, passes.vocabulary_of(*dictionary), name, running.ledger.tasks(Stage::sum));
    TaskRecord record;
    for (const TextPlan& text : plan.texts) {
      if (text.source) record.texts[text.stem] = passes.pass_of(text).stats();
    }
    running.commit(std::move(record));
  }

  /// Checks that a pair's lines agree. For kept shards, it cuts the target at the source's lines.
  void match(const RunningTask& running) {
    const Plan plan = plan_training(running.job);
    const std::vector<TaskRecord> counts = running.records(Stage::count);
    std::vector<std::vector<Input>> sides = running.inputs_of_all_shards();
    const auto lines_of = [&](std::size_t side) {
      TextStats sum;
      for (const TaskRecord& record : counts) sum += record.texts.at(plan.texts[side].stem);
      return TextLines::of(sides[side], plan.texts[side].suffix, std::move(sum));
    };
    const TextLines source = lines_of(0);
    const TextLines target = lines_of(1);
    check_equal_totals(source, target, !sharding_.keep_shards);
    if (!options_.exact_fairseq) {
      check_lone_crs(source, target);
      check_file_by_file(source, target);
    }
    if (keeps_pair()) {
      std::vector<std::uint64_t> ends;
      ends.reserve(counts.size());
      for (const TaskRecord& record : counts)
        ends.push_back((ends.empty() ? 0 : ends.back()) + record.texts.at(plan.texts[0].stem).lines);
      if (!std::ranges::equal(sides[0], sides[1], has_same_files))
        sides[1] = split_at_lines(sides[1], target.stats.first_lines, ends);
      write_partitions(running.create(std::string(kShardInputsFile)), pack_shard_inputs(sides));
    }
    running.commit();
  }

  /// Adds up one partition of every shard's counts.
  void sum(const RunningTask& running) {
    const Plan plan = plan_training(running.job);
    const std::vector<TaskRecord> counts = running.records(Stage::count);
    for (const auto& built : built_dictionaries(plan)) {
      Vocabulary sums(plan.task.specials_when_built);
      const auto read = [&](std::size_t shard) {
        return running.ledger.checked_partition(Stage::count, shard, counts_name(built.name),
                                                running.task.shard);
      };
      add_word_counts(running.job, counts.size(), read, sums.table());
      sums.rank({.padding_factor = 1}, running.job.workers().loop());
      save_counts(running, sums, built.name, 1);
    }
    running.commit();
  }

  /// Ranks the sums.
  void reduce(const RunningTask& running) {
    Plan plan = plan_training(running.job);
    Preprocessor passes(running.job, options_, plan, running.output);
    passes.load_dictionaries();
    for (const auto& built : built_dictionaries(plan)) {
      const auto read = [&](std::size_t task) {
        return running.ledger.checked_partition(Stage::sum, task, counts_name(built.name), 0);
      };
      add_word_counts(running.job, running.ledger.tasks(Stage::sum), read,
                      passes.vocabulary_of(*built.plan).table());
    }
    passes.rank_words();
    for (const auto& [dictionary, name] : built_dictionaries(plan))
      running.output.add_dictionary(dictionary_name(name), passes.vocabulary_of(*dictionary), true);
    running.commit();
  }

  void encode(const RunningTask& running) {
    Plan plan = plan_training(running.job);
    narrow_to_shard(running.job, plan, inputs_to_encode(running), is_encoded_in_shards);
    Preprocessor passes(running.job, options_, plan, running.output);
    load_all_dictionaries(running, plan, passes);
    passes.encode_texts();
    TaskRecord record;
    for (const TextPlan& text : plan.texts) {
      if (text.source) stage_part(running, text.stem, passes.pass_of(text).part(), record);
    }
    if (keeps_pair() && record.texts.begin()->second.lines != record.texts.rbegin()->second.lines) {
      throw Error(ErrorKind::data,
                  "the text has changed since its lines were counted; run 'lmprep cluster --restart'",
                  options_.trainpref);
    }
    running.commit(std::move(record));
  }

  void join(const RunningTask& running) {
    Plan plan = plan_training(running.job);
    Preprocessor passes(running.job, options_, plan, running.output);
    load_all_dictionaries(running, plan, passes);
    Joining(running, specs(plan, passes)).write_range();
  }

  /// The whole job, but for the work that the other stages have done.
  void finish(const RunningTask& running) {
    Plan& plan = *whole_;
    for (DictionaryPlan& dictionary : plan.dictionaries) {
      std::erase_if(dictionary.texts, [](const TextPlan* text) {
        return text->output == TextPlan::Output::none && !text->aligned;
      });
    }
    Preprocessor passes(running.job, options_, plan, running.output);
    load_all_dictionaries(running, plan, passes);
    passes.claim_datasets(sharding_.keep_shards);
    adopt_shards(running, plan, passes);
    passes.save_dictionaries();
    passes.encode_texts();
    passes.check_pairs();
    passes.stage_datasets();
    passes.encode_alignments();
    running.commit();
    report = std::move(passes).report();
  }

  struct BuiltDictionary {
    const DictionaryPlan* plan;
    /// In stage files. A side that is not published has no language.
    std::string name;
  };

  static std::vector<BuiltDictionary> built_dictionaries(const Plan& plan) {
    std::vector<BuiltDictionary> built;
    for (std::size_t i = 0; i < plan.dictionaries.size(); ++i) {
      if (!plan.dictionaries[i].supplied) built.push_back({&plan.dictionaries[i], std::to_string(i)});
    }
    return built;
  }

  static std::string counts_name(const std::string& dictionary) { return "counts." + dictionary; }

  static void save_counts(const RunningTask& running, const Vocabulary& counted,
                          const std::string& dictionary, std::size_t partitions) {
    const auto word_at = [&](std::size_t rank) {
      const auto id = static_cast<TokenId>(counted.specials() + rank);
      return WordCount{counted.word(id), counted.count(id)};
    };
    write_word_counts(running.job, counted.size() - counted.specials(), word_at, partitions,
                      running.create(counts_name(dictionary)));
  }

  // By content, since it may be the destination's own, which a run may put there anew.
  static void add_dictionary(JobResumeKey& key, const InputFile& file, const std::stop_token& stop) {
    refuse_unshareable(file);
    add_content(key, file.name, read_dictionary_text(file, true, stop));
  }

  /// The supplied ones, and those that `reduce` has built, so that no text is left to count.
  static void load_all_dictionaries(const RunningTask& running, Plan& plan, Preprocessor& passes) {
    passes.load_dictionaries();
    for (TextPlan& text : plan.texts) text.counted = false;
    for (const auto& [dictionary, name] : built_dictionaries(plan)) {
      const TaskRecord record = running.ledger.record(Stage::reduce, 0);
      const std::string path =
          running.ledger.checked_file(running.job, Stage::reduce, 0, record, dictionary_name(name));
      parse_dictionary(read_file(path), path, passes.vocabulary_of(*dictionary), {}, running.job.stop(),
                       running.job.workers().loop());
    }
  }

  bool keeps_pair() const { return is_pair_ && sharding_.keep_shards; }

  /// Without the other splits, which only `finish` reads.
  Plan plan_training(Job& job) {
    PreprocessOptions training = options_;
    training.validpref.clear();
    training.testpref.clear();
    Plan plan = plan_outputs(job, training, subwords_);
    subwords_ = plan.subwords;
    return plan;
  }

  ShardInputs inputs_to_encode(const RunningTask& running) const {
    if (!keeps_pair()) return running.inputs_of(running.task.shard);
    const std::string partition =
        running.ledger.checked_partition(Stage::match, 0, std::string(kShardInputsFile), running.task.shard);
    return ShardInputFinder(running.job.stop()).find(partition);
  }

  std::vector<OutputSpec> specs(const Plan& plan, Preprocessor& passes) const {
    std::vector<OutputSpec> all;
    for (const DictionaryPlan& dictionary : plan.dictionaries) {
      for (const TextPlan* text : dictionary.texts) {
        if (is_encoded_in_shards(*text))
          all.push_back(text->spec(passes.storage_of(dictionary), sharding_.keep_shards));
      }
    }
    return all;
  }

  void adopt_shards(const RunningTask& running, Plan& plan, Preprocessor& passes) const {
    Joining joining(running, specs(plan, passes));
    running.repeat_warnings(joining.encoded().empty() ? running.records(Stage::count) : joining.encoded());
    std::vector<OutputPlan> planned = std::move(joining).collect();
    const std::vector<TextPlan*> texts = divided_texts(plan);
    auto next = planned.begin();
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (!is_encoded_in_shards(*texts[i])) continue;
      // A kept target was cut at other places than the plan's, so its files' lines are not known here.
      if (keeps_pair()) next->total.first_lines.clear();
      passes.pass_of(*texts[i]).adopt(std::move(*next++), divided_[i]);
    }
  }

  const PreprocessOptions& options_;
  const Sharding& sharding_;
  SubwordModels subwords_;
  /// Whether the training text has two sides, whose lines must agree.
  bool is_pair_ = false;
  // After survey().
  std::optional<Plan> whole_;
  std::vector<std::vector<Input>> divided_;
};

}  // namespace

ShardStatus plan_shards(const PreprocessOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning, const Monitor& monitor) {
  return plan_sharded_job(ShardedPreprocess(options, sharding), options.resources, sharding, planning,
                          monitor);
}

std::optional<PreprocessReport> run_stage(const PreprocessOptions& options, const Sharding& sharding,
                                          const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedPreprocess(options, sharding), options.resources, sharding, task, monitor);
}

}  // namespace lmprep
