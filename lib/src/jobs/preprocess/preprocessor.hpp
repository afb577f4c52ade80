#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "jobs/preprocess/text_pass.hpp"

namespace lmprep {

/// With the options that decide bytes, by their flags' names.
Manifest manifest_of(const PreprocessOptions& o);
Destination::Policy policy_of(const PreprocessOptions& options);

/// Throws if a dictionary that is to be counted is there already, unless the policy is to overwrite.
void refuse_existing_dictionaries(const Plan& plan, const Destination& destination);

/// Carries out a Plan: the whole job, or one task's share of it.
class Preprocessor {
 public:
  Preprocessor(Job& job, const PreprocessOptions& options, const Plan& plan, Destination& destination);

  /// Stages all outputs. The caller publishes them while this still lives.
  PreprocessReport run();
  /// By stem.
  std::map<std::string, Tally> tallies() const;

 private:
  struct Dictionary {
    const DictionaryPlan& plan;
    std::unique_ptr<Vocabulary> vocabulary = nullptr;
    std::optional<Manifest::DictionaryRecord> record = std::nullopt;
  };

  void expect_datasets();
  void load(Dictionary& dictionary);
  void build(Dictionary& dictionary);
  void save(Dictionary& dictionary);
  PerWorker<ChunkEncoder>::Make word_encoders(Vocabulary& vocabulary, const TextPlan& text) const;
  Layout layout() const;
  void encode(const TextPlan& text, Dictionary& dictionary);
  void warn_of_unknown_words(const TextPass& pass);
  const TextPass& parse_alignments(const AlignmentPlan& alignment);
  void write_lexicon(const AlignmentPlan& lexicon);
  void record(const TextPass& pass, bool alignments);

  Job& job_;
  const PreprocessOptions& options_;
  const Plan& plan_;
  Destination& destination_;
  std::map<const TextPlan*, TextPass> passes_;
  std::vector<Dictionary> dictionaries_;
  PreprocessReport report_;
};

}  // namespace lmprep
