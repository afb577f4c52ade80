#include "jobs/preprocess/preprocessor.hpp"

#include <fmt/core.h>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "jobs/preprocess/alignments.hpp"
#include "options/described.hpp"
#include "scan/alignment_encoder.hpp"
#include "scan/word_encoder.hpp"
#include "vocab/dictionary_file.hpp"

namespace lmprep {
namespace {

std::uint64_t count_padding(const Vocabulary& vocabulary) {
  const auto is_padding = [&](std::size_t id) {
    const auto token = static_cast<TokenId>(id);
    return vocabulary.count(token) == 0 && vocabulary.word(token).starts_with(kPaddingWord);
  };
  std::size_t words_end = vocabulary.size();
  while (words_end > vocabulary.specials() && is_padding(words_end - 1)) --words_end;
  return vocabulary.size() - words_end;
}

}  // namespace

OutputSet::Policy policy_of(const PreprocessOptions& options) {
  return {.overwrite = options.overwrite,
          .sync = options.sync,
          .exact_fairseq = options.exact_fairseq,
          .replaces_datasets = true};
}

void refuse_existing_dictionaries(const Plan& plan, const OutputSet& outputs) {
  for (const DictionaryPlan& dictionary : plan.dictionaries) {
    if (dictionary.supplied) continue;
    for (const std::string& language : dictionary.languages)
      outputs.refuse_existing(dictionary_name(language));
  }
}

Preprocessor::Preprocessor(Job& job, const PreprocessOptions& options, const Plan& plan, OutputSet& outputs)
    : job_(job), options_(options), plan_(plan), outputs_(outputs) {
  for (const DictionaryPlan& dictionary : plan.dictionaries) {
    dictionaries_.push_back({dictionary});
    for (const TextPlan* text : dictionary.texts) passes_.try_emplace(text, job, outputs, *text);
  }
}

void Preprocessor::claim_datasets(bool keeps_shards) {
  const Storage storage = format().storage_for(0);  // the type of its ids is not known yet, and names no file
  std::vector<OutputSpec> specs;
  for (const auto& [text, pass] : passes_) {
    if (text->output == TextPlan::Output::dataset)
      specs.push_back(text->spec(storage, keeps_shards && text->is_training_text()));
  }
  outputs_.claim(specs);
}

void Preprocessor::load_dictionaries() {
  job_.begin_phase("dictionary");
  const Task& task = plan_.task;
  for (auto& [plan, vocabulary, record] : dictionaries_) {
    vocabulary =
        std::make_unique<Vocabulary>(plan.supplied ? task.specials_when_loaded : task.specials_when_built);
    if (!plan.supplied) continue;
    read_dictionary(*plan.supplied, options_.exact_fairseq, *vocabulary, job_.warner(), job_.stop(),
                    job_.workers().loop());
    if (task.appends_mask_when_loaded) vocabulary->add_occurrence("<mask>");
  }
}

void Preprocessor::count_words() {
  for (Dictionary& dictionary : dictionaries_) {
    for (const TextPlan* text : dictionary.plan.texts) {
      if (text->counted) pass_of(*text).scan(word_encoders(*dictionary.vocabulary, *text), std::nullopt);
    }
  }
}

void Preprocessor::rank_words() {
  job_.begin_phase("dictionary");
  for (Dictionary& dictionary : dictionaries_) {
    if (!dictionary.plan.supplied) dictionary.vocabulary->rank(dictionary.plan.limits, job_.workers().loop());
  }
}

void Preprocessor::save_dictionaries() {
  job_.begin_phase("dictionary");
  for (auto& [plan, vocabulary, record] : dictionaries_) {
    for (const std::string& language : plan.languages) {
      const std::string name = dictionary_name(language);
      record = outputs_.add_dictionary(name, *vocabulary, !plan.supplied);
      report_.dictionaries.push_back({language, outputs_.path_of(name), vocabulary->size(),
                                      vocabulary->specials(), count_padding(*vocabulary)});
    }
  }
}

void Preprocessor::encode_texts() {
  for (Dictionary& dictionary : dictionaries_) {
    Vocabulary& vocabulary = *dictionary.vocabulary;
    for (const TextPlan* text : dictionary.plan.texts) {
      TextPass& pass = pass_of(*text);
      if (pass.is_written()) continue;
      IdMapping mapping{storage_of(dictionary.plan)};
      if (text->counted) {
        mapping.final_ids = vocabulary.final_ids();
      } else {
        vocabulary.admit_text();
        pass.scan(word_encoders(vocabulary, *text), mapping);
      }
      pass.write(mapping, &vocabulary);
    }
  }
}

void Preprocessor::check_pairs() {
  for (const PairPlan& pair : plan_.pairs) {
    const TextLines& source = pass_of(*pair.source).lines();
    if (pair.target == nullptr) {
      check_lone_crs(source);
      continue;
    }
    const TextLines& target = pass_of(*pair.target).lines();
    check_equal_totals(source, target, true);
    check_lone_crs(source, target);
    check_file_by_file(source, target);
  }
}

void Preprocessor::stage_datasets() {
  for (const Dictionary& dictionary : dictionaries_) {
    for (const TextPlan* text : dictionary.plan.texts) {
      Manifest manifest = manifest_of(*text);
      manifest.dictionary = dictionary.record;
      TextPass& pass = pass_of(*text);
      pass.stage(std::move(manifest));
      add_to_report(pass, false);
      if (text->output == TextPlan::Output::dataset) warn_of_unknown_words(pass);
    }
  }
}

void Preprocessor::encode_alignments() {
  for (const AlignmentPlan& alignment : plan_.alignments) encode_alignment(alignment);
  if (!plan_.lexicon) return;
  const AlignmentPlan& lexicon = *plan_.lexicon;
  const TextPass& pass = encode_alignment(lexicon);
  const AlignedSide source{pass_of(*lexicon.sides.source), *dictionaries_.front().vocabulary};
  const AlignedSide target{pass_of(*lexicon.sides.target), *dictionaries_.back().vocabulary};
  OutputFile& file = outputs_.staging().create(lexicon.text.stem, Staging::Role::content);
  write_aligned_words(job_, pass, source, target, file);
}

Preprocessor::Dictionary& Preprocessor::dictionary_of(const DictionaryPlan& plan) {
  return dictionaries_[static_cast<std::size_t>(&plan - plan_.dictionaries.data())];
}

const Format& Preprocessor::format() const {
  return format_of(options_.dataset_impl == DatasetImpl::mmap ? Layout::mmap : Layout::lazy);
}

Storage Preprocessor::storage_of(const DictionaryPlan& plan) {
  return format().storage_for(vocabulary_of(plan).size());
}

ScanRequest::MakeEncoder Preprocessor::word_encoders(Vocabulary& vocabulary, const TextPlan& text) const {
  const WordTarget target{.table = vocabulary.table(),
                          .final_ids = text.counted ? nullptr : vocabulary.final_ids(),
                          .wants_text = text.output == TextPlan::Output::copy};
  const EncoderOptions options{.kernel = job_.kernel(),
                               .cache_bytes = text.source->useful_cache_bytes(job_.budget().cache_bytes),
                               .memory_bytes = job_.budget().total_bytes};
  ScanRequest::MakeEncoder words = [target, options](const std::stop_token& /*stop*/) {
    return std::make_unique<WordEncoder>(target.table, options.kernel, options.cache_bytes, target.final_ids);
  };
  if (!text.subword.empty()) words = plan_.subwords.at(text.subword)->encoders(target, options);
  return [&text, words](const std::stop_token& stop) {
    return std::make_unique<RecordLineEncoder>(text.record_lines, words(stop));
  };
}

Manifest Preprocessor::manifest_of(const TextPlan& text) const {
  Manifest manifest{.command = "preprocess", .options = manifest_options(options_)};
  manifest.options["subword"] = text.subword;
  if (!text.subword.empty()) manifest.subword = plan_.subwords.at(text.subword)->traits().digest;
  return manifest;
}

void Preprocessor::warn_of_unknown_words(const TextPass& pass) {
  const TextStats& stats = pass.stats();
  if (20 * stats.replaced <= stats.tokens) return;
  const double percent = 100.0 * static_cast<double>(stats.replaced) / static_cast<double>(stats.tokens);
  job_.warn({fmt::format("{:.1f}% of the tokens are unknown{}{}; check that the text is tokenized as the "
                         "dictionary's was, and its limits",
                         percent, stats.unknown_words.empty() ? "" : ", most often ",
                         list_some(stats.unknown_words)),
             pass.plan().input().name});
}

const TextPass& Preprocessor::encode_alignment(const AlignmentPlan& alignment) {
  TextPass& pass = passes_.try_emplace(&alignment.text, job_, outputs_, alignment.text).first->second;
  const IdMapping mapping{.storage = format().storage_for(INT32_MAX), .sentences = false};
  const auto make_encoder = [&](const std::stop_token& /*stop*/) {
    return std::make_unique<AlignmentEncoder>(job_.kernel());
  };
  pass.scan(make_encoder, mapping);
  pass.write(mapping, nullptr);
  pass.stage(manifest_of(*alignment.sides.source));
  add_to_report(pass, true);
  if (options_.exact_fairseq) return pass;
  job_.begin_phase("alignments");
  const PairPlan& sides = alignment.sides;
  check_alignments(job_, pass, pass_of(*sides.source),
                   sides.target != nullptr ? &pass_of(*sides.target) : nullptr);
  return pass;
}

void Preprocessor::add_to_report(const TextPass& pass, bool alignments) {
  const TextPlan& text = pass.plan();
  const TextStats& stats = pass.stats();
  report_.text_bytes += stats.text_bytes;
  report_.text_tokens += stats.tokens;
  report_.input_files += text.input().files.size();
  if (text.output == TextPlan::Output::none) return;
  report_.datasets.push_back({alignments ? "" : text.suffix, text.input().name, outputs_.path_of(text.stem),
                              alignments, stats.lines, stats.tokens, stats.replaced, stats.where.counts()});
}

}  // namespace lmprep
