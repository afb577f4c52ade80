#include "jobs/preprocess/plan.hpp"

#include <fmt/core.h>

#include <set>

#include "base/require.hpp"
#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "jobs/preprocess/option_checks.hpp"
#include "jobs/preprocess/records.hpp"
#include "options/described.hpp"
#include "scan/word_encoder.hpp"
#include "source/tables/texts.hpp"

namespace lmprep {
namespace {

using Output = TextPlan::Output;

struct Split {
  std::string name;
  std::string prefix;
  const Texts* given = nullptr;
};

struct SideOptions {
  std::string language;
  std::string subword;
};

/// A step that needs whole lines holds no longer one than this.
constexpr std::size_t kLongestHeldLine = 256 * kMiB;

Unit unit_for(const TextOptions& text, bool has_subword) {
  if (has_subword)
    return {Unit::Kind::line, kLongestHeldLine,
            "the line is longer than the 256 MiB that --subword can hold"};
  if (text.errors != InvalidText::skip) return word_unit();
  return {Unit::Kind::line, kLongestHeldLine,
          "the line is longer than the 256 MiB that --errors skip can hold; use --errors replace"};
}

void refuse_copy_over_input(const TextPlan& text, const std::string& destdir) {
  const auto copy = os::status(join_path(destdir, text.stem));
  for (const InputFile& file : text.input().files) {
    if (!copy || copy->identity != file.status.identity) continue;
    throw Error(ErrorKind::exists, "the raw copy would replace this input; choose another --destdir",
                file.name);
  }
}

/// Each side would be filtered by its own records.
void refuse_side_of_its_own(const PreprocessOptions& options, InputFinder& finder, const TextPlan& text) {
  const bool is_pair = !options.target_lang.empty() && options.source_lang != options.target_lang;
  if (!is_pair || !finder.exists(text.prefix, text.suffix)) return;
  throw Error(
      ErrorKind::usage,
      "--where could shift the pairs, since each side has files of its own; put both sides in one record",
      text.prefix + "." + text.suffix);
}

class Planner {
 public:
  Planner(Job& job, const PreprocessOptions& options, SubwordModels loaded)
      : options_(options),
        pair_name_(spelled(options.source_lang) + "-" + spelled(options.target_lang)),
        plan_{InputFinder(job.stop(), job.warner()), std::move(loaded)} {}

  Plan run() && {
    plan_.warnings = option_warnings(options_);
    plan_.task = task_named(options_.task);
    list_splits();
    plan_dictionaries();
    if (options_.dict_only) return std::move(plan_);
    plan_pairs();
    plan_alignments();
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

  /// Null if the name is empty.
  const SubwordModel* load_subword(const std::string& name, const DictionaryPlan& dictionary) {
    if (name.empty()) return nullptr;
    std::shared_ptr<const SubwordModel>& model = plan_.subwords[name];
    if (!model) model = load_subword_model(name);
    if (used_subwords_.insert(name).second)
      std::ranges::copy(model->traits().warnings, std::back_inserter(plan_.warnings));
    const LoadedTokenizer* tokenizer = model->tokenizer();
    if (tokenizer == nullptr || !has_dictionary_ids(*tokenizer, dictionary.supplied.has_value()))
      return model.get();
    throw Error(
        ErrorKind::usage,
        "this tokenizer's ids are already those of a fairseq dictionary, which would map them a second "
        "time; for RoBERTa's recipe, name GPT-2's encoder.json and vocab.bpe by their folder",
        name);
  }

  ReadOptions reading(const SubwordModel* subword) const {
    ReadOptions reading{options_.text, unit_for(options_.text, subword != nullptr), options_.exact_fairseq};
    // Naming both languages says that the other side exists, even if another run makes it.
    reading.lines_are_paired =
        !options_.target_lang.empty() && options_.source_lang != options_.target_lang && !options_.dict_only;
    if (subword != nullptr && subword->traits().only_lf_ends_lines) reading.text.line_ends = LineEnds::lf;
    return reading;
  }

  void list_splits() {
    if (!options_.trainpref.empty()) splits_.push_back({"train", options_.trainpref});
    if (options_.texts) splits_.push_back({"train", "<texts>", &options_.texts});
    for (const auto& [name, list, given] : {Split{"valid", options_.validpref, &options_.valid_texts},
                                            Split{"test", options_.testpref, &options_.test_texts}}) {
      if (*given && !options_.dict_only) splits_.push_back({name, "<" + name + "_texts>", given});
      if (list.empty() || options_.dict_only) continue;
      std::vector<std::string> prefixes = split_at(list, ',');
      const auto exists = [&](const std::string& prefix) {
        return plan_.finder.exists(prefix, options_.source_lang);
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
    const SideOptions source{o.source_lang, o.subword_src.empty() ? o.subword : o.subword_src};
    const SideOptions target{o.target_lang, o.subword_tgt.empty() ? o.subword : o.subword_tgt};
    // With one language on both sides, fairseq writes the target's files over the source's.
    const bool same_names = o.source_lang == o.target_lang;
    if (o.joined_dictionary) {
      DictionaryPlan& joined = add_dictionary(o.srcdict.empty() ? o.tgtdict : o.srcdict, source_limits);
      source_ = add_side(joined, source, true);
      target_ = same_names ? source_ : add_side(joined, target, !o.only_source);
      return;
    }
    const bool source_published = o.only_source || !same_names;
    if (source_published || has_lexicon())
      source_ = add_side(add_dictionary(o.srcdict, source_limits), source, source_published);
    if (o.only_source) return;
    target_ =
        add_side(add_dictionary(o.tgtdict, {o.thresholdtgt, o.nwordstgt, o.padding_factor}), target, true);
  }

  DictionaryPlan& add_dictionary(const std::string& path, const VocabularyLimits& limits) {
    DictionaryPlan& dictionary = plan_.dictionaries.emplace_back();
    dictionary.limits = limits;
    if (!path.empty()) dictionary.supplied = plan_.finder.find_one(path);
    return dictionary;
  }

  /// Returns the side's texts by split; null for those that nothing needs.
  std::vector<TextPlan*> add_side(DictionaryPlan& dictionary, const SideOptions& given, bool published) {
    const std::string& language = given.language;
    const SubwordModel* subword = load_subword(given.subword, dictionary);
    if (published) dictionary.languages.push_back(language);
    std::vector<TextPlan*> side;
    for (const Split& split : splits_) {
      ReadOptions read_options = reading(subword);
      const RecordLines record_lines = plan_records(options_, language, read_options);
      TextPlan text{.split = split.name,
                    .prefix = split.prefix,
                    .suffix = language,
                    .reading = read_options,
                    .stem = stem_of(split.name, language, is_raw()),
                    .given = split.given,
                    .record_lines = record_lines,
                    .subword = given.subword};
      if (published && !options_.dict_only) text.output = is_raw() ? Output::copy : Output::dataset;
      text.counted = split.name == "train" && !dictionary.supplied;
      text.aligned = split.name == "train" && has_lexicon();
      side.push_back(nullptr);
      if (text.output == Output::none && !text.counted && !text.aligned) continue;
      side.back() = &plan_.texts.emplace_back(std::move(text));
      dictionary.texts.push_back(side.back());
    }
    return side;
  }

  void plan_pairs() {
    if (source_.empty() || options_.exact_fairseq) return;
    for (std::size_t i = 0; i < splits_.size(); ++i) {
      if (source_[i] == nullptr) continue;
      if (!options_.only_source) {
        if (target_[i] != nullptr) plan_.pairs.push_back({source_[i], target_[i]});
      } else if (source_[i]->reading.lines_are_paired) {
        plan_.pairs.push_back({source_[i], nullptr});
      }
    }
  }

  AlignmentPlan alignment_of(std::size_t split, std::string prefix, std::string suffix, std::string stem,
                             bool checked) {
    TextPlan* target = target_.empty() ? nullptr : target_[split];
    TextPlan* source = source_.empty() || source_[split] == nullptr ? target : source_[split];
    for (TextPlan* side : {source, target}) {
      if (side == nullptr || !checked) continue;
      side->aligned = true;
      side->reading.lines_are_paired = true;
      side->reading.sides_skip_alike = false;
      side->record_lines.records.may_skip = false;
      side->reading.words_are_aligned =
          side->subword.empty() && options_.text.segment == Segmentation::spaces;
    }
    const TextOptions reading{.encoding = options_.text.encoding, .line_ends = options_.text.line_ends};
    return {{.split = splits_[split].name,
             .prefix = std::move(prefix),
             .suffix = std::move(suffix),
             .reading = {.text = reading,
                         .unit = word_unit(),
                         .exact_fairseq = options_.exact_fairseq,
                         .columns = {}},
             .stem = std::move(stem),
             .aligned = true},
            {source, target}};
  }

  void plan_alignments() {
    if (has_lexicon()) {
      plan_.lexicon = alignment_of(0, options_.alignfile, "", "alignment." + pair_name_ + ".txt", true);
    }
    if (options_.align_suffix.empty()) return;
    for (const auto& [name, prefix, given] :
         {Split{"train", options_.trainpref}, Split{"valid", options_.validpref},
          Split{"test", options_.testpref}}) {
      if (prefix.empty()) continue;
      // fairseq does not split the list at commas here.
      if (prefix == "-" || !plan_.finder.exists(prefix, options_.align_suffix)) {
        plan_.warnings.push_back({"there is no such file, so this split gets no alignments",
                                  prefix + "." + options_.align_suffix});
        continue;
      }
      const auto split =
          static_cast<std::size_t>(std::ranges::find(splits_, name, &Split::name) - splits_.begin());
      AlignmentPlan alignment = alignment_of(split, prefix, options_.align_suffix,
                                             stem_of(name + ".align", "", false), !options_.exact_fairseq);
      alignment.text.output = Output::dataset;
      plan_.alignments.push_back(std::move(alignment));
    }
  }

  const PreprocessOptions& options_;
  std::string pair_name_;
  std::vector<Split> splits_;
  std::set<std::string> used_subwords_;
  std::vector<TextPlan*> source_;
  std::vector<TextPlan*> target_;
  Plan plan_;
};

}  // namespace

std::vector<TextPlan*> Plan::all_texts() {
  std::vector<TextPlan*> all;
  for (TextPlan& text : texts) all.push_back(&text);
  if (lexicon) all.push_back(&lexicon->text);
  for (AlignmentPlan& alignment : alignments) all.push_back(&alignment.text);
  return all;
}

Plan plan_outputs(Job& job, const PreprocessOptions& options, SubwordModels loaded) {
  check_options(options);
  check_combination(options);
  check_record_options(options);
  return Planner(job, options, std::move(loaded)).run();
}

void open_inputs(Job& job, const PreprocessOptions& options, Plan& plan) {
  for (const Message& warning : plan.warnings) job.warn(warning);
  for (TextPlan* text : plan.all_texts()) {
    Input input = text->given != nullptr
                      ? input_of(*text->given, text->prefix)
                      : find_side(plan.finder, text->prefix, text->suffix, text->reading.format, job.stop());
    if (text->reading.where && text->given == nullptr) refuse_side_of_its_own(options, plan.finder, *text);
    text->source.emplace(job, std::move(input), text->reading);
    if (text->output == Output::copy) refuse_copy_over_input(*text, options.destdir);
  }
}

}  // namespace lmprep
