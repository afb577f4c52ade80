#include "jobs/preprocess/preprocessor.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "io/path.hpp"
#include "jobs/preprocess/pair_checks.hpp"
#include "scan/alignment_encoder.hpp"
#include "scan/word_encoder.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {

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
                      {"subword", o.subword},
                      {"encoding", o.text.encoding},
                      {"errors", spelled(o.text.errors, "strict replace skip")},
                      {"line-ends", spelled(o.text.line_ends, "any lf")},
                      {"normalize", spelled(o.text.normalize, "none nfc nfd nfkc nfkd")},
                      {"lowercase", o.text.lowercase},
                      {"segment", spelled(o.text.segment, "spaces words")}}};
}

Destination::Policy policy_of(const PreprocessOptions& options) {
  return {options.overwrite, options.sync, options.exact_fairseq};
}

void refuse_existing_dictionaries(const Plan& plan, const Destination& destination) {
  for (const DictionaryPlan& dictionary : plan.dictionaries) {
    for (const std::string& language : dictionary.languages) {
      if (!dictionary.supplied && !dictionary.fill) destination.refuse_existing(dictionary_name(language));
    }
  }
}

Preprocessor::Preprocessor(Job& job, const PreprocessOptions& options, const Plan& plan,
                           Destination& destination)
    : job_(job), options_(options), plan_(plan), destination_(destination) {
  for (const DictionaryPlan& dictionary : plan.dictionaries) {
    dictionaries_.push_back({dictionary});
    for (const TextPlan* text : dictionary.texts) passes_.try_emplace(text, job, destination, *text);
  }
}

PreprocessReport Preprocessor::run() {
  refuse_existing_dictionaries(plan_, destination_);
  expect_datasets();
  for (Dictionary& dictionary : dictionaries_) {
    if (dictionary.plan.supplied) load(dictionary);
  }
  for (Dictionary& dictionary : dictionaries_) {
    if (!dictionary.plan.supplied) build(dictionary);
    for (const TextPlan* text : dictionary.plan.texts) encode(*text, dictionary);
  }
  for (const PairPlan& pair : plan_.pairs)
    check_equal_lines(passes_.at(pair.source), passes_.at(pair.target));
  for (const AlignmentPlan& alignment : plan_.alignments) parse_alignments(alignment);
  if (plan_.lexicon) write_lexicon(*plan_.lexicon);
  return std::move(report_);
}

std::map<std::string, Tally> Preprocessor::tallies() const {
  std::map<std::string, Tally> all;
  for (const auto& [text, pass] : passes_) all[text->stem] = pass.tally();
  return all;
}

void Preprocessor::expect_datasets() {
  for (const auto& [text, pass] : passes_) {
    if (text->output != TextPlan::Output::dataset) continue;
    destination_.expect_dataset(text->stem);
    if (text->split == "train")
      expect_shards(job_, text->stem,
                    plan_.keep_shards ? std::span(text->shards) : std::span<const EncodedShard>(),
                    destination_);
  }
}

void Preprocessor::load(Dictionary& dictionary) {
  job_.begin_phase("dictionary");
  const InputFile& file = *dictionary.plan.supplied;
  dictionary.vocabulary = std::make_unique<Vocabulary>(plan_.task.specials_when_loaded);
  read_dictionary(file, options_.exact_fairseq, *dictionary.vocabulary, job_.warner(), job_.stop());
  if (plan_.task.appends_mask_when_loaded) dictionary.vocabulary->add_occurrence("<mask>");
  save(dictionary);
}

void Preprocessor::build(Dictionary& dictionary) {
  dictionary.vocabulary = std::make_unique<Vocabulary>(plan_.task.specials_when_built);
  const auto counted =
      static_cast<std::size_t>(std::ranges::count(dictionary.plan.texts, true, &TextPlan::counted));
  for (const TextPlan* text : dictionary.plan.texts) {
    if (text->counted)
      passes_.at(text).scan(word_encoders(*dictionary.vocabulary, *text), std::nullopt, counted);
  }
  job_.begin_phase("dictionary");
  if (dictionary.plan.fill) {
    dictionary.plan.fill(*dictionary.vocabulary);
  } else {
    dictionary.vocabulary->rank(dictionary.plan.limits, job_.workers().loop());
  }
  save(dictionary);
}

void Preprocessor::save(Dictionary& dictionary) {
  for (const std::string& language : dictionary.plan.languages) {
    const std::string name = dictionary_name(language);
    dictionary.record = destination_.add_dictionary(name, *dictionary.vocabulary, !dictionary.plan.supplied);
    report_.dictionaries.push_back(
        {language, join_path(options_.destdir, name), dictionary.vocabulary->size()});
  }
}

PerWorker<ChunkEncoder>::Make Preprocessor::word_encoders(Vocabulary& vocabulary,
                                                          const TextPlan& text) const {
  const std::size_t bytes = cache_bytes_for(text.input, text.window_bytes, job_.budget().cache_bytes);
  return [&vocabulary, kernel = job_.kernel(), bytes,
          final_ids = text.counted ? nullptr : vocabulary.final_ids()] {
    return std::make_unique<WordEncoder>(vocabulary.table(), kernel, bytes, final_ids);
  };
}

Layout Preprocessor::layout() const {
  return options_.dataset_impl == DatasetImpl::mmap ? Layout::mmap : Layout::lazy;
}

void Preprocessor::encode(const TextPlan& text, Dictionary& dictionary) {
  Vocabulary& vocabulary = *dictionary.vocabulary;
  Manifest manifest = manifest_of(options_);
  manifest.dictionary = dictionary.record;
  TextPass& pass = passes_.at(&text);
  if (text.shards.empty()) {
    if (!text.counted) vocabulary.admit_text();
    const IdMapping mapping{Format::for_symbols(layout(), vocabulary.size()),
                            text.counted ? vocabulary.final_ids() : nullptr};
    if (!text.counted) pass.scan(word_encoders(vocabulary, text), mapping);
    pass.finish(mapping, manifest, &vocabulary);
  } else {
    pass.assemble(manifest, plan_.keep_shards);
  }
  record(pass, false);
  if (text.output == TextPlan::Output::dataset && !text.input.partial) warn_of_unknown_words(pass);
}

void Preprocessor::warn_of_unknown_words(const TextPass& pass) {
  const Tally& tally = pass.tally();
  if (20 * tally.replaced <= tally.tokens) return;
  job_.warn({fmt::format("{:.1f}% of the tokens are unknown{}{}; check that the text is tokenized as the "
                         "dictionary's was, and its limits",
                         100.0 * static_cast<double>(tally.replaced) / static_cast<double>(tally.tokens),
                         tally.unknown_words.empty() ? "" : ", most often ", list_some(tally.unknown_words)),
             pass.plan().input.name});
}

const TextPass& Preprocessor::parse_alignments(const AlignmentPlan& alignment) {
  TextPass& pass = passes_.try_emplace(&alignment.text, job_, destination_, alignment.text).first->second;
  const IdMapping mapping{Format::for_symbols(layout(), UINT32_MAX), nullptr, false};
  pass.scan([&] { return std::make_unique<AlignmentEncoder>(job_.kernel()); }, mapping);
  pass.finish(mapping, manifest_of(options_), nullptr);
  record(pass, true);
  job_.begin_phase("alignments");
  if (const PairPlan& sides = alignment.sides; !options_.exact_fairseq) {
    check_alignments(job_, pass, passes_.at(sides.source),
                     sides.target != nullptr ? &passes_.at(sides.target) : nullptr);
  }
  return pass;
}

void Preprocessor::write_lexicon(const AlignmentPlan& lexicon) {
  const TextPass& pass = parse_alignments(lexicon);
  write_aligned_words(job_, pass, {passes_.at(lexicon.sides.source), *dictionaries_.front().vocabulary},
                      {passes_.at(lexicon.sides.target), *dictionaries_.back().vocabulary},
                      destination_.staging().create(lexicon.text.stem, Staging::Role::content));
}

void Preprocessor::record(const TextPass& pass, bool alignments) {
  const TextPlan& text = pass.plan();
  const Tally& tally = pass.tally();
  report_.text_bytes += tally.text_bytes;
  report_.text_tokens += tally.tokens;
  if (text.output == TextPlan::Output::none) return;
  report_.datasets.push_back({text.language, text.input.name, join_path(options_.destdir, text.stem),
                              alignments, tally.lines, tally.tokens, tally.replaced});
}

PreprocessReport preprocess(const PreprocessOptions& options, const Monitor& monitor) {
  return run_job(options.resources, monitor, [&](Job& job) {
    PreprocessReport report;
    {
      const Plan plan = plan_preprocessing(job, options);
      Destination destination(job, options.destdir, policy_of(options));
      Preprocessor preprocessor(job, options, plan, destination);
      report = preprocessor.run();
      job.begin_phase("publish");
      destination.publish();
    }  // cleaning up is part of the time
    report.warnings = job.warnings();
    report.timings = job.finish();
    return report;
  });
}

}  // namespace lmprep
