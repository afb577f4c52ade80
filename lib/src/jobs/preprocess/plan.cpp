#include "jobs/preprocess/plan.hpp"

#include <fmt/core.h>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "io/find/finder.hpp"
#include "io/path.hpp"
#include "scan/subword_rewriter.hpp"

namespace lmprep {
namespace {

using Output = TextPlan::Output;

struct Split {
  std::string name;
  std::string prefix;
};

void check_options(const PreprocessOptions& o) {
  const bool joined_is_supplied = o.joined_dictionary && !(o.srcdict.empty() && o.tgtdict.empty());
  const bool builds_source = o.srcdict.empty() && !joined_is_supplied;
  const bool builds_target = o.tgtdict.empty() && !o.joined_dictionary && !o.only_source;
  require(!o.joined_dictionary || o.srcdict.empty() || o.tgtdict.empty(),
          "--joined-dictionary means one dictionary; pass only one of --srcdict and --tgtdict");
  require(!o.trainpref.empty() || !builds_source,
          "there is no text to build a dictionary from; pass --trainpref or --srcdict");
  require(
      !o.trainpref.empty() || !builds_target,
      "there is no text to build the target's dictionary from; pass --trainpref, --tgtdict or --only-source");
  require(!o.destdir.empty(), "--destdir is empty");
  require((o.source_lang + o.target_lang).find('/') == std::string::npos,
          "a language is part of file names, and cannot hold '/'");
  if (!o.alignfile.empty() && !o.dict_only) {
    require(!o.trainpref.empty(), "--alignfile aligns the training text; pass --trainpref");
    require(!o.only_source || o.joined_dictionary,
            "--alignfile needs the target's dictionary; drop --only-source");
  }
  VocabularyLimits{.padding_factor = o.padding_factor}.check();
  check_encoding_name(o.text.encoding);
}

void warn_of_idle_options(Job& job, const PreprocessOptions& o) {
  const auto idle = [&](bool given, std::string_view flag, std::string_view reason) {
    if (given) job.warn({fmt::format("{} has no effect {}, as in fairseq", flag, reason)});
  };
  const bool source_supplied = !o.srcdict.empty() || (o.joined_dictionary && !o.tgtdict.empty());
  idle(source_supplied && o.thresholdsrc > 1, "--thresholdsrc", "on a supplied dictionary");
  idle(source_supplied && o.nwordssrc > 0, "--nwordssrc", "on a supplied dictionary");
  std::string_view reason = o.tgtdict.empty() ? "" : "on a supplied dictionary";
  if (o.only_source) reason = "with --only-source";
  if (o.joined_dictionary) reason = "with --joined-dictionary, which takes the source's limits";
  idle(!reason.empty() && o.thresholdtgt > 1, "--thresholdtgt", reason);
  idle(!reason.empty() && o.nwordstgt > 0, "--nwordstgt", reason);
  idle(o.only_source && !o.joined_dictionary && !o.tgtdict.empty(), "--tgtdict", "with --only-source");
  idle(source_supplied && !reason.empty() && o.padding_factor > 1 &&
           o.padding_factor != PreprocessOptions().padding_factor,
       "--padding-factor", "on a supplied dictionary");
  idle(o.dict_only && !o.alignfile.empty(), "--alignfile", "with --dict-only");
  idle(o.dict_only && !o.align_suffix.empty(), "--align-suffix", "with --dict-only");
  if (!o.only_source && !o.dict_only && o.source_lang.empty() && o.target_lang.empty()) {
    job.warn(
        {"without languages, the datasets get fairseq's names SPLIT.None-None; for a language model, pass "
         "--only-source"});
  }
}

class Planner {
 public:
  Planner(Job& job, const PreprocessOptions& options, bool thorough)
      : job_(job),
        options_(options),
        thorough_(thorough),
        finder_(job.stop(), job.warner()),
        pair_name_(spelled(options.source_lang) + "-" + spelled(options.target_lang)) {}

  Plan run() && {
    plan_.task = task_named(options_.task);
    if (!options_.subword.empty()) load_subword();
    list_splits();
    plan_dictionaries();
    if (!options_.dict_only) plan_pairs(), plan_alignments();
    for (TextPlan& text : plan_.texts) check(text);
    return std::move(plan_);
  }

 private:
  /// fairseq formats Python's None into its names.
  static std::string spelled(const std::string& language) { return language.empty() ? "None" : language; }

  bool is_raw() const { return options_.dataset_impl == DatasetImpl::raw; }
  bool has_lexicon() const { return !options_.alignfile.empty() && !options_.dict_only; }

  std::string stem_of(const std::string& split, const std::string& language, bool raw) const {
    if (!language.empty()) return split + "." + pair_name_ + "." + language;
    return options_.only_source && !raw ? split : split + "." + pair_name_;
  }

  void load_subword() {
    plan_.subword = load_tokenizer(options_.subword);
    if (thorough_) std::ranges::for_each(plan_.subword->traits().warnings, job_.warner());
    if (!has_dictionary_ids(*plan_.subword, !options_.srcdict.empty() || !options_.tgtdict.empty())) return;
    throw Error(
        ErrorKind::usage,
        "this tokenizer's ids are already those of a fairseq dictionary, which would map them a second "
        "time; for RoBERTa's recipe, name GPT-2's encoder.json and vocab.bpe by their folder",
        options_.subword);
  }

  ReadOptions reading() const {
    ReadOptions reading{options_.text, options_.exact_fairseq};
    // Naming both languages says that the other side exists, even if another run makes it.
    reading.lines_are_paired =
        !options_.target_lang.empty() && options_.source_lang != options_.target_lang && !options_.dict_only;
    reading.subword = plan_.subword.get();
    if (plan_.subword && plan_.subword->traits().family == LoadedTokenizer::Family::sentencepiece)
      reading.text.line_ends = LineEnds::lf;  // as in spm_encode
    return reading;
  }

  void list_splits() {
    if (!options_.trainpref.empty()) splits_.push_back({"train", options_.trainpref});
    for (const auto& [name, list] : {Split{"valid", options_.validpref}, Split{"test", options_.testpref}}) {
      if (list.empty() || options_.dict_only) continue;
      std::vector<std::string> prefixes = split_at(list, ',');
      const auto exists = [&](const std::string& prefix) {
        return finder_.exists(prefix, options_.source_lang);
      };
      // A comma may also be part of a name.
      if (prefixes.size() > 1 && !std::ranges::all_of(prefixes, exists) && exists(list)) prefixes = {list};
      for (std::size_t k = 0; k < prefixes.size(); ++k) {
        require(!prefixes[k].empty(),
                fmt::format("--{}pref has an empty entry; remove the stray comma", name));
        splits_.push_back({k == 0 ? name : name + std::to_string(k), prefixes[k]});
      }
    }
  }

  void plan_dictionaries() {
    const PreprocessOptions& o = options_;
    const VocabularyLimits source_limits{o.thresholdsrc, o.nwordssrc, o.padding_factor};
    // With one language on both sides, fairseq writes the target's files over the source's.
    const bool same_names = o.source_lang == o.target_lang;
    if (o.joined_dictionary) {
      DictionaryPlan& joined = add_dictionary(o.srcdict.empty() ? o.tgtdict : o.srcdict, source_limits);
      source_ = add_side(joined, o.source_lang, true);
      target_ = same_names ? source_ : add_side(joined, o.target_lang, !o.only_source);
      return;
    }
    const bool source_published = o.only_source || !same_names;
    if (source_published || has_lexicon())
      source_ = add_side(add_dictionary(o.srcdict, source_limits), o.source_lang, source_published);
    if (o.only_source) return;
    target_ = add_side(add_dictionary(o.tgtdict, {o.thresholdtgt, o.nwordstgt, o.padding_factor}),
                       o.target_lang, true);
  }

  DictionaryPlan& add_dictionary(const std::string& path, const VocabularyLimits& limits) {
    DictionaryPlan& dictionary = plan_.dictionaries.emplace_back();
    dictionary.limits = limits;
    if (!path.empty()) dictionary.supplied = finder_.find_one(path);
    return dictionary;
  }

  /// Returns the side's texts by split; null for those that nothing needs.
  std::vector<TextPlan*> add_side(DictionaryPlan& dictionary, const std::string& language, bool published) {
    if (published) dictionary.languages.push_back(language);
    std::vector<TextPlan*> side;
    for (const Split& split : splits_) {
      TextPlan text{.split = split.name,
                    .language = language,
                    .reading = reading(),
                    .stem = stem_of(split.name, language, is_raw())};
      if (published && !options_.dict_only) text.output = is_raw() ? Output::copy : Output::dataset;
      text.counted = split.name == "train" && !dictionary.supplied;
      text.aligned = split.name == "train" && has_lexicon();
      side.push_back(nullptr);
      if (text.output == Output::none && !text.counted && !text.aligned) continue;
      text.input = finder_.find(split.prefix, language);
      side.back() = &plan_.texts.emplace_back(std::move(text));
      dictionary.texts.push_back(side.back());
    }
    return side;
  }

  void plan_pairs() {
    if (source_.empty() || target_.empty() || options_.only_source || options_.exact_fairseq) return;
    for (std::size_t i = 0; i < splits_.size(); ++i) {
      if (source_[i] != nullptr && target_[i] != nullptr) plan_.pairs.push_back({source_[i], target_[i]});
    }
  }

  AlignmentPlan alignment_of(std::size_t split, Input input, std::string stem, bool checked) {
    TextPlan* target = target_.empty() ? nullptr : target_[split];
    TextPlan* source = source_.empty() || source_[split] == nullptr ? target : source_[split];
    for (TextPlan* side : {source, target}) {
      if (side != nullptr && checked) side->aligned = side->reading.lines_are_paired = true;
    }
    const TextOptions reading{.encoding = options_.text.encoding, .line_ends = options_.text.line_ends};
    return {{.split = splits_[split].name,
             .input = std::move(input),
             .reading = {reading, options_.exact_fairseq},
             .stem = std::move(stem),
             .aligned = true},
            {source, target}};
  }

  void plan_alignments() {
    if (has_lexicon()) {
      plan_.lexicon =
          alignment_of(0, finder_.find(options_.alignfile), "alignment." + pair_name_ + ".txt", true);
      check(plan_.lexicon->text);
    }
    if (options_.align_suffix.empty()) return;
    for (const auto& [name, prefix] : {Split{"train", options_.trainpref}, Split{"valid", options_.validpref},
                                       Split{"test", options_.testpref}}) {
      if (prefix.empty()) continue;
      // fairseq does not split the list at commas here.
      if (prefix == "-" || !finder_.exists(prefix, options_.align_suffix)) {
        if (thorough_)
          job_.warn({"there is no such file, so this split gets no alignments",
                     prefix + "." + options_.align_suffix});
        continue;
      }
      const auto split =
          static_cast<std::size_t>(std::ranges::find(splits_, name, &Split::name) - splits_.begin());
      AlignmentPlan alignment = alignment_of(split, finder_.find(prefix, options_.align_suffix),
                                             stem_of(name + ".align", "", false), !options_.exact_fairseq);
      alignment.text.output = Output::dataset;
      check(alignment.text);
      plan_.alignments.push_back(std::move(alignment));
    }
  }

  void check(TextPlan& text) {
    if (thorough_) text.window_bytes = probe(job_, text.input, text.reading);
    if (text.output != Output::copy) return;
    const auto copy = os::status(join_path(options_.destdir, text.stem));
    for (const InputFile& file : text.input.files) {
      if (copy && copy->identity == file.status.identity) {
        throw Error(ErrorKind::exists, "the raw copy would replace this input; choose another --destdir",
                    file.name);
      }
    }
  }

  Job& job_;
  const PreprocessOptions& options_;
  bool thorough_;
  InputFinder finder_;
  std::string pair_name_;
  std::vector<Split> splits_;
  std::vector<TextPlan*> source_;
  std::vector<TextPlan*> target_;
  Plan plan_;
};

}  // namespace

Plan plan_preprocessing(Job& job, const PreprocessOptions& options, bool thorough) {
  check_options(options);
  if (thorough) warn_of_idle_options(job, options);
  return Planner(job, options, thorough).run();
}

}  // namespace lmprep
