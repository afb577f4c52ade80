#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "jobs/preprocess/text_pass.hpp"

namespace lmprep {

OutputSet::Policy policy_of(const PreprocessOptions& options);

/// Throws if a dictionary that is to be counted is there already, unless the policy is to overwrite.
void refuse_existing_dictionaries(const Plan& plan, const OutputSet& outputs);

/// The passes of preprocess, in their order. The whole job runs them all, and a task of a sharded job runs
/// some on a plan that is cut down to its shard. The caller publishes the outputs while this still lives.
class Preprocessor {
 public:
  Preprocessor(Job& job, const PreprocessOptions& options, const Plan& plan, OutputSet& outputs);

  /// Tells the destination which datasets will be replaced. A training text has so many `kept_shards`.
  void claim_datasets(bool keeps_shards = false);
  /// Those that are supplied. The others begin empty.
  void load_dictionaries();
  void count_words();
  void rank_words();
  void save_dictionaries();
  /// Those that are not written or adopted yet.
  void encode_texts();
  void check_pairs();
  void stage_datasets();
  void encode_alignments();
  PreprocessReport report() && { return std::move(report_); }

  TextPass& pass_of(const TextPlan& text) { return passes_.at(&text); }
  Vocabulary& vocabulary_of(const DictionaryPlan& plan) { return *dictionary_of(plan).vocabulary; }
  /// Of the datasets that use the dictionary, once that is complete.
  Storage storage_of(const DictionaryPlan& plan);

 private:
  struct Dictionary {
    const DictionaryPlan& plan;
    std::unique_ptr<Vocabulary> vocabulary = nullptr;
    std::optional<Manifest::DictionaryRecord> record = std::nullopt;
  };

  Dictionary& dictionary_of(const DictionaryPlan& plan);
  const Format& format() const;
  ScanRequest::MakeEncoder word_encoders(Vocabulary& vocabulary, const TextPlan& text) const;
  Manifest manifest_of(const TextPlan& text) const;
  void warn_of_unknown_words(const TextPass& pass);
  const TextPass& encode_alignment(const AlignmentPlan& alignment);
  void add_to_report(const TextPass& pass, bool alignments);

  Job& job_;
  const PreprocessOptions& options_;
  const Plan& plan_;
  OutputSet& outputs_;
  std::map<const TextPlan*, TextPass> passes_;
  std::vector<Dictionary> dictionaries_;
  PreprocessReport report_;
};

}  // namespace lmprep
