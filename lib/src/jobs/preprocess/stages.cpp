// The stages of preprocess. Each is the ordinary job, run on a plan cut down to its share.
#include <fmt/core.h>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "jobs/preprocess/count_files.hpp"
#include "jobs/preprocess/pair_checks.hpp"
#include "jobs/preprocess/preprocessor.hpp"
#include "shards/sharded_job.hpp"
#include "source/division.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

/// A target's shard must start at the same line as the source's. The finer its lines are counted, the
/// less has to be read to find that line.
constexpr std::size_t kPiecesOfKeptTarget = 16;

bool is_training_text(const TextPlan* text) { return text->split == "train"; }
/// The rest is small or a mere copy, and is left to `finish`.
bool is_encoded_in_shards(const TextPlan* text) {
  return is_training_text(text) && text->output == TextPlan::Output::dataset;
}

Tally sum_of(const std::vector<TaskRecord>& records, const TextPlan& text) {
  Tally sum;
  for (const TaskRecord& record : records) sum += record.texts.at(text.stem);
  return sum;
}

class ShardedPreprocess : public ShardedJob {
 public:
  ShardedPreprocess(const PreprocessOptions& options, const Sharding& sharding)
      : options_(options), sharding_(sharding) {}

  Outline outline(Job& job, bool thorough) override {
    RunPlan run = new_run_plan(sharding_);
    if (options_.trainpref.empty())
      throw Error(ErrorKind::usage, "shards divide the training text; pass --trainpref");
    plan_ = plan_preprocessing(job, options_, thorough);
    if (plan_.texts.empty())
      throw Error(ErrorKind::usage, "there is no text to divide; run the job without shards");
    if (sharding_.keep_shards) check_keeping();

    Outline outline{options_.destdir, plan_.texts.front().stem, policy_of(options_), std::move(run)};
    outline.plan.stages = needed_stages();
    outline.add_options(manifest_of(options_), manifest_of({}));
    add_other_options(outline);
    if (plan_.subword) outline.add_content(options_.subword, std::to_string(plan_.subword->traits().digest));
    for (const DictionaryPlan& dictionary : plan_.dictionaries) {
      if (dictionary.supplied) add_dictionary(outline, *dictionary.supplied, job.stop());
    }
    for (const TextPlan& text : plan_.texts) add_text(outline, text, !is_training_text(&text));
    for (const AlignmentPlan& alignment : plan_.alignments) add_text(outline, alignment.text, true);
    if (plan_.lexicon) add_text(outline, plan_.lexicon->text, true);
    if (thorough) warn_of_idle_shards(job, shards_of(job, plan_.texts.front()));
    return outline;
  }

  void check_destination(Job& /*job*/, Destination& destination) override {
    refuse_existing_dictionaries(plan_, destination);
  }

  void run(const RunningTask& running) override {
    switch (running.task.stage) {
      case Stage::count:
        narrow_to_count(running);
        break;
      case Stage::reduce:
        narrow_to_reduce(running);
        break;
      case Stage::encode:
        narrow_to_encode(running);
        break;
      case Stage::finish:
        narrow_to_finish(running);
        break;
    }
    Preprocessor preprocessor(running.job, options_, plan_, running.output);
    report = preprocessor.run();
    if (running.task.stage == Stage::encode) check_selected_lines(preprocessor.tallies());
    running.commit(preprocessor.tallies());
  }

  PreprocessReport report;

 private:
  void check_keeping() const {
    const PreprocessOptions& o = options_;
    const auto refuse = [](bool condition, std::string_view cause) {
      if (condition) throw Error(ErrorKind::usage, fmt::format("--keep-shards {}", cause));
    };
    refuse(o.dict_only || o.dataset_impl == DatasetImpl::raw,
           "needs datasets; drop it, --dict-only or --dataset-impl raw");
    refuse(!o.align_suffix.empty() || !o.alignfile.empty(),
           "cannot keep alignments, which are one file; drop it");
    refuse(o.only_source && plan_.texts.front().reading.lines_are_paired,
           "can align a pair's shards only if it makes both sides; drop --only-source");
  }

  /// The two sides of the training text, if their lines must agree.
  std::optional<PairPlan> training_pair() const {
    std::vector<const TextPlan*> sides;
    for (const TextPlan& text : plan_.texts) {
      if (is_encoded_in_shards(&text)) sides.push_back(&text);
    }
    const bool checked = sides.size() == 2 && (sharding_.keep_shards || !options_.exact_fairseq);
    return checked ? std::optional<PairPlan>({sides[0], sides[1]}) : std::nullopt;
  }

  bool is_kept_target(const TextPlan& text) const {
    const auto pair = training_pair();
    return sharding_.keep_shards && pair && pair->target == &text;
  }

  std::vector<Stage> needed_stages() const {
    const bool builds =
        std::ranges::any_of(plan_.dictionaries, [](const auto& plan) { return !plan.supplied; });
    std::vector<Stage> stages;
    if (builds || training_pair()) stages.push_back(Stage::count);
    if (builds) stages.push_back(Stage::reduce);
    if (std::ranges::any_of(plan_.texts, [](const TextPlan& text) { return is_encoded_in_shards(&text); }))
      stages.push_back(Stage::encode);
    stages.push_back(Stage::finish);
    return stages;
  }

  void add_other_options(Outline& outline) const {
    const auto others = [](const PreprocessOptions& o) {
      return Manifest{.command = "preprocess",
                      .options = {{"trainpref", o.trainpref},
                                  {"validpref", o.validpref},
                                  {"testpref", o.testpref},
                                  {"align-suffix", o.align_suffix},
                                  {"alignfile", o.alignfile},
                                  {"dict-only", o.dict_only}}};
    };
    outline.add_options(others(options_), others({}));
  }

  static void add_text(Outline& outline, const TextPlan& text, bool late) {
    for (const InputFile& file : text.input.files) outline.add_input(file, late);
  }

  // By content, since it may be the destination's own, which a run may put there anew.
  static void add_dictionary(Outline& outline, const InputFile& file, const std::stop_token& stop) {
    refuse_unshareable(file);
    outline.add_content(file.name, read_dictionary_text(file, true, stop));
  }

  std::vector<Input> shards_of(Job& job, const TextPlan& text) const {
    return split_input(text.input, text.reading, sharding_.shards,
                       is_kept_target(text) ? kPiecesOfKeptTarget : 1, job.stop());
  }

  static void read_only(Job& job, TextPlan& text, Input shard) {
    text.input = std::move(shard);
    text.window_bytes = probe(job, text.input, text.reading);
    text.aligned = false;
  }

  /// Drops the texts that `wanted` does not pick, and all that needs whole texts.
  template <class Wanted>
  void keep_texts(Wanted wanted) {
    for (DictionaryPlan& dictionary : plan_.dictionaries)
      std::erase_if(dictionary.texts, std::not_fn(wanted));
    plan_.pairs.clear();
    plan_.alignments.clear();
    plan_.lexicon.reset();
  }

  /// What `count` and `reduce` save their dictionaries as. A side that is not published has no language.
  std::string private_name(const DictionaryPlan& dictionary) const {
    return std::to_string(&dictionary - plan_.dictionaries.data());
  }

  void save_only_built_dictionaries() {
    for (DictionaryPlan& dictionary : plan_.dictionaries) {
      dictionary.languages.clear();
      if (!dictionary.supplied) dictionary.languages = {private_name(dictionary)};
    }
  }

  void narrow_to_count(const RunningTask& running) {
    const auto pair = training_pair();
    keep_texts([&](const TextPlan* text) { return text->counted || (pair && is_encoded_in_shards(text)); });
    save_only_built_dictionaries();
    for (DictionaryPlan& dictionary : plan_.dictionaries) {
      dictionary.limits = {.padding_factor = 1};
      for (TextPlan* text : dictionary.texts)
        read_only(running.job, *text, shards_of(running.job, *text)[running.task.shard]);
    }
    for (TextPlan& text : plan_.texts) text.output = TextPlan::Output::none;
  }

  void check_pair(const std::vector<TaskRecord>& counts) const {
    const auto pair = training_pair();
    if (!pair) return;
    check_equal_lines(pair->source->input.name, sum_of(counts, *pair->source), pair->target->input.name,
                      sum_of(counts, *pair->target), !sharding_.keep_shards);
  }

  void narrow_to_reduce(const RunningTask& running) {
    const std::vector<TaskRecord> counts = running.ledger.records(Stage::count);
    check_pair(counts);
    keep_texts([](const TextPlan* /*text*/) { return false; });
    save_only_built_dictionaries();
    for (DictionaryPlan& dictionary : plan_.dictionaries) {
      dictionary.fill = [&running, counts, name = dictionary_name(private_name(dictionary)),
                         limits = dictionary.limits](Vocabulary& vocabulary) {
        CountSummer summer(running.job, vocabulary.table());
        for (std::size_t shard = 0; shard < counts.size(); ++shard)
          summer.add(running.ledger.checked_file(running.job, Stage::count, shard, counts[shard], name));
        vocabulary.rank(limits, running.job.workers().loop());
      };
    }
  }

  void use_reduced_dictionaries(const RunningTask& running) {
    for (TextPlan& text : plan_.texts) text.counted = false;
    for (DictionaryPlan& dictionary : plan_.dictionaries) {
      dictionary.fill = [&running, name = dictionary_name(private_name(dictionary))](Vocabulary& vocabulary) {
        const std::string path = running.ledger.checked_file(running.job, Stage::reduce, 0,
                                                             running.ledger.record(Stage::reduce, 0), name);
        parse_dictionary(read_file(path), path, vocabulary, {}, running.job.stop());
      };
    }
  }

  void narrow_to_encode(const RunningTask& running) {
    const auto pair = training_pair();
    const std::vector<TaskRecord> counts =
        pair ? running.ledger.records(Stage::count) : std::vector<TaskRecord>();
    check_pair(counts);
    keep_texts(is_encoded_in_shards);
    use_reduced_dictionaries(running);
    const std::size_t shard = running.task.shard;
    for (DictionaryPlan& dictionary : plan_.dictionaries) {
      dictionary.languages.clear();
      for (TextPlan* text : dictionary.texts) {
        std::vector<Input> shards = shards_of(running.job, *text);
        if (is_kept_target(*text)) {
          std::uint64_t begin = 0;
          for (std::size_t before = 0; before < shard; ++before)
            begin += counts[before].texts.at(pair->source->stem).lines;
          const Tally whole = sum_of(counts, *text);
          shards[shard] = select_line_range(shards, whole.first_lines, whole.lines, begin,
                                            begin + counts[shard].texts.at(pair->source->stem).lines);
        }
        read_only(running.job, *text, std::move(shards[shard]));
      }
    }
  }

  void check_selected_lines(const std::map<std::string, Tally>& tallies) const {
    const auto pair = training_pair();
    if (!pair || !sharding_.keep_shards ||
        tallies.at(pair->source->stem).lines == tallies.at(pair->target->stem).lines)
      return;
    throw Error(ErrorKind::data,
                "the text has changed since its lines were counted; run 'lmprep cluster --restart'",
                options_.trainpref);
  }

  void narrow_to_finish(const RunningTask& running) {
    const std::vector<TaskRecord> encoded = running.ledger.records(Stage::encode);
    running.repeat_warnings(encoded.empty() ? running.ledger.records(Stage::count) : encoded);
    plan_.keep_shards = sharding_.keep_shards;
    for (DictionaryPlan& dictionary : plan_.dictionaries)
      std::erase_if(dictionary.texts, [](const TextPlan* text) {
        return text->output == TextPlan::Output::none && !text->aligned;
      });
    use_reduced_dictionaries(running);
    for (TextPlan& text : plan_.texts) {
      if (is_encoded_in_shards(&text)) text.shards = running.encoded_shards(encoded, text.stem);
    }
  }

  const PreprocessOptions& options_;
  const Sharding& sharding_;
  Plan plan_;
};

}  // namespace

ShardStatus plan_shards(const PreprocessOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning, const Monitor& monitor) {
  return plan_sharded_job(ShardedPreprocess(options, sharding), options.resources, planning, monitor);
}

std::optional<PreprocessReport> run_stage(const PreprocessOptions& options, const Sharding& sharding,
                                          const StageTask& task, const Monitor& monitor) {
  return run_and_report(ShardedPreprocess(options, sharding), options.resources, task, monitor);
}

}  // namespace lmprep
