#include "lmprep/preprocess.hpp"

#include <fmt/core.h>

#include <map>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "pipeline/pair_checks.hpp"
#include "tokenize/alignment_encoder.hpp"
#include "tokenize/word_encoder.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

template <class Enum>
std::string spelled(Enum value, std::string_view names) {
  return split_at(names, ' ').at(static_cast<std::size_t>(value));
}

/// The options that decide bytes, by their flags' names.
Manifest manifest_of(const PreprocessOptions& o) {
  return {.command = "preprocess",
          .options = {{"source-lang", o.source_lang},
                      {"target-lang", o.target_lang},
                      {"only-source", o.only_source},
                      {"srcdict", o.srcdict},
                      {"tgtdict", o.tgtdict},
                      {"joined-dictionary", o.joined_dictionary},
                      {"thresholdsrc", o.thresholdsrc},
                      {"thresholdtgt", o.thresholdtgt},
                      {"nwordssrc", o.nwordssrc},
                      {"nwordstgt", o.nwordstgt},
                      {"padding-factor", o.padding_factor},
                      {"task", o.task},
                      {"dataset-impl", spelled(o.dataset_impl, "mmap lazy cached raw")},
                      {"exact-fairseq", o.exact_fairseq},
                      {"encoding", o.text.encoding},
                      {"errors", spelled(o.text.errors, "strict replace skip")},
                      {"line-ends", spelled(o.text.line_ends, "any lf")},
                      {"normalize", spelled(o.text.normalize, "none nfc nfd nfkc nfkd")},
                      {"lowercase", o.text.lowercase},
                      {"segment", spelled(o.text.segment, "spaces words")}}};
}

class Preprocessor {
 public:
  Preprocessor(Job& job, const PreprocessOptions& options, const Plan& plan, Destination& destination)
      : job_(job), options_(options), plan_(plan), destination_(destination) {
    for (const TextPlan& text : plan.texts) passes_.try_emplace(&text, job, destination, text);
    for (const DictionaryPlan& dictionary : plan.dictionaries) dictionaries_.push_back({dictionary});
  }

  PreprocessReport run() {
    check_destination();
    for (Dictionary& dictionary : dictionaries_) {
      if (dictionary.plan.supplied) load(dictionary);
    }
    for (Dictionary& dictionary : dictionaries_) {
      if (!dictionary.plan.supplied) build(dictionary);
      encode_texts(dictionary);
    }
    for (const PairPlan& pair : plan_.pairs)
      check_equal_lines(passes_.at(pair.source), passes_.at(pair.target));
    for (const AlignmentPlan& alignment : plan_.alignments) parse_alignments(alignment);
    if (plan_.lexicon) write_lexicon(*plan_.lexicon);
    job_.begin_phase("publish");
    destination_.publish();
    return std::move(report_);
  }

 private:
  struct Dictionary {
    const DictionaryPlan& plan;
    std::unique_ptr<Vocabulary> vocabulary = nullptr;
    std::optional<Manifest::DictionaryRecord> record = std::nullopt;
  };

  void check_destination() {
    for (const TextPlan& text : plan_.texts) {
      if (text.output == TextPlan::Output::dataset) destination_.expect_dataset(text.stem);
    }
    for (const DictionaryPlan& dictionary : plan_.dictionaries) {
      for (const std::string& language : dictionary.languages) {
        if (!dictionary.supplied) destination_.refuse_existing(dictionary_name(language));
      }
    }
  }

  void load(Dictionary& dictionary) {
    job_.begin_phase("dictionary");
    const InputFile& file = *dictionary.plan.supplied;
    dictionary.vocabulary = std::make_unique<Vocabulary>(plan_.task.specials_when_loaded);
    parse_dictionary(
        read_dictionary_text(file, options_.exact_fairseq, job_.stop()), file.name, *dictionary.vocabulary,
        [&](const Message& message) { job_.warn(message); }, job_.stop());
    if (plan_.task.appends_mask_when_loaded) dictionary.vocabulary->add_occurrence("<mask>");
    save(dictionary);
  }

  void build(Dictionary& dictionary) {
    dictionary.vocabulary = std::make_unique<Vocabulary>(plan_.task.specials_when_built);
    const auto counted =
        static_cast<std::size_t>(std::ranges::count(dictionary.plan.texts, true, &TextPlan::counted));
    for (const TextPlan* text : dictionary.plan.texts) {
      if (text->counted)
        passes_.at(text).scan(word_encoders(*dictionary.vocabulary, *text), std::nullopt, counted);
    }
    job_.begin_phase("dictionary");
    dictionary.vocabulary->rank(dictionary.plan.limits, job_.workers().loop());
    save(dictionary);
  }

  void save(Dictionary& dictionary) {
    for (const std::string& language : dictionary.plan.languages) {
      const std::string name = dictionary_name(language);
      dictionary.record =
          destination_.add_dictionary(name, *dictionary.vocabulary, !dictionary.plan.supplied);
      report_.dictionaries.push_back(
          {language, join_path(options_.destdir, name), dictionary.vocabulary->size()});
    }
  }

  PerWorker<ChunkEncoder>::Make word_encoders(Vocabulary& vocabulary, const TextPlan& text) const {
    // A small text cannot fill a large cache, whose pages would still have to be cleared.
    std::uint64_t bytes = job_.budget().cache_bytes;
    if (const std::uint64_t size = text.input.stored_size(); size != 0)
      bytes = std::min(bytes, text.window_bytes != 0 ? 8 * size : size);
    return [&vocabulary, kernel = job_.kernel(), bytes,
            final_ids = text.counted ? nullptr : vocabulary.final_ids()] {
      return std::make_unique<WordEncoder>(vocabulary.table(), kernel, bytes, final_ids);
    };
  }

  Layout layout() const { return options_.dataset_impl == DatasetImpl::mmap ? Layout::mmap : Layout::lazy; }

  void encode_texts(Dictionary& dictionary) {
    Vocabulary& vocabulary = *dictionary.vocabulary;
    Manifest manifest = manifest_of(options_);
    manifest.dictionary = dictionary.record;
    for (const TextPlan* text : dictionary.plan.texts) {
      TextPass& pass = passes_.at(text);
      if (!text->counted) vocabulary.admit_text();
      const IdMapping mapping{Format::for_symbols(layout(), vocabulary.size()),
                              text->counted ? vocabulary.final_ids() : nullptr};
      if (!text->counted) pass.scan(word_encoders(vocabulary, *text), mapping);
      pass.finish(mapping, manifest);
      record(pass, false);
      if (text->output == TextPlan::Output::dataset) warn_of_unknown_words(pass, vocabulary);
    }
  }

  void warn_of_unknown_words(const TextPass& pass, const Vocabulary& vocabulary) {
    const DatasetBuilder::Result& written = pass.written();
    if (20 * written.replaced <= written.tokens) return;
    std::vector<std::string> words;
    for (const WordId word : written.often_replaced) {
      if (words.size() < 8) words.push_back(excerpt(vocabulary.table().word(word)));
    }
    job_.warn(
        {fmt::format("{:.1f}% of the tokens are unknown{}{}; check that the text is tokenized as the "
                     "dictionary's was, and its limits",
                     100.0 * static_cast<double>(written.replaced) / static_cast<double>(written.tokens),
                     words.empty() ? "" : ", most often ", list_some(words)),
         pass.plan().input.name});
  }

  const TextPass& parse_alignments(const AlignmentPlan& alignment) {
    TextPass& pass = passes_.try_emplace(&alignment.text, job_, destination_, alignment.text).first->second;
    const IdMapping mapping{Format::for_symbols(layout(), UINT32_MAX), nullptr, false};
    pass.scan([&] { return std::make_unique<AlignmentEncoder>(job_.kernel()); }, mapping);
    pass.finish(mapping, manifest_of(options_));
    record(pass, true);
    job_.begin_phase("alignments");
    if (const PairPlan& sides = alignment.sides; !options_.exact_fairseq) {
      check_alignments(job_, pass, passes_.at(sides.source),
                       sides.target != nullptr ? &passes_.at(sides.target) : nullptr);
    }
    return pass;
  }

  void write_lexicon(const AlignmentPlan& lexicon) {
    const TextPass& pass = parse_alignments(lexicon);
    write_aligned_words(job_, pass, {passes_.at(lexicon.sides.source), *dictionaries_.front().vocabulary},
                        {passes_.at(lexicon.sides.target), *dictionaries_.back().vocabulary},
                        destination_.staging().create(lexicon.text.stem, Staging::Role::content));
  }

  void record(const TextPass& pass, bool alignments) {
    const TextPlan& text = pass.plan();
    report_.text_bytes += pass.scanned().total.text_bytes;
    report_.text_tokens += pass.written().tokens;
    if (text.output == TextPlan::Output::none) return;
    report_.datasets.push_back({text.language, text.input.name, join_path(options_.destdir, text.stem),
                                alignments, pass.scanned().total.lines, pass.written().tokens,
                                pass.written().replaced});
  }

  Job& job_;
  const PreprocessOptions& options_;
  const Plan& plan_;
  Destination& destination_;
  std::map<const TextPlan*, TextPass> passes_;
  std::vector<Dictionary> dictionaries_;
  PreprocessReport report_;
};

}  // namespace

PreprocessReport preprocess(const PreprocessOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    PreprocessReport report;
    {
      const Plan plan = plan_preprocessing(job, options);
      Destination destination(job, options.destdir, {options.overwrite, options.sync, options.exact_fairseq});
      report = Preprocessor(job, options, plan, destination).run();
    }  // cleaning up is part of the time
    report.warnings = job.warnings();
    report.timings = job.finish();
    return report;
  });
}

}  // namespace lmprep
