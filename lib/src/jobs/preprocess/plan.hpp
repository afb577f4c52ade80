// From options to what is read and written. fairseq's rules for names and flags all live here.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataset/formats/output_spec.hpp"
#include "io/find/finder.hpp"
#include "lmprep/preprocess.hpp"
#include "scan/record_line_encoder.hpp"
#include "scan/subword_model.hpp"
#include "source/source.hpp"
#include "vocab/task.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// By the names that the options give them.
using SubwordModels = std::map<std::string, std::shared_ptr<const SubwordModel>>;

/// One input: a split in one language, or its alignments.
struct TextPlan {
  enum class Output {
    none,     ///< Only counted.
    dataset,  ///< `stem.bin` and `stem.idx`.
    copy,     ///< The text itself, as `stem`.
  };

  std::string split;
  /// Its files are `prefix.suffix`, or `prefix` if the suffix is empty. A text's suffix is its language.
  std::string prefix;
  std::string suffix;
  ReadOptions reading;
  std::string stem;
  Output output = Output::none;
  bool counted = false;
  /// Alignments refer to its sentences, so its ids are staged even if they are not published.
  bool aligned = false;
  /// If set, these take the place of files.
  const Texts* given = nullptr;
  /// Not for alignments.
  RecordLines record_lines = {};
  /// The name of its model among the plan's, or empty.
  std::string subword = {};
  /// Once its files are found.
  std::optional<Source> source = {};

  const Input& input() const { return source->input(); }
  OutputSpec spec(Storage storage, bool keeps_shards = false) const {
    return {.stem = stem,
            .storage = storage,
            .keeps_parts = keeps_shards,
            .kept_keys = record_lines.records.kept_keys};
  }
  bool is_training_text() const { return split == "train"; }
};

struct DictionaryPlan {
  /// A joined dictionary is saved once for each language.
  std::vector<std::string> languages;
  std::optional<InputFile> supplied;
  VocabularyLimits limits;
  std::vector<TextPlan*> texts;
};

struct PairPlan {
  const TextPlan* source = nullptr;
  const TextPlan* target = nullptr;  ///< Null if only the source is read.
};

struct AlignmentPlan {
  TextPlan text;
  PairPlan sides;
};

struct Plan {
  InputFinder finder;
  SubwordModels subwords;
  Task task = {};
  std::deque<TextPlan> texts = {};
  std::vector<DictionaryPlan> dictionaries = {};
  /// Those whose lines must stay paired.
  std::vector<PairPlan> pairs = {};
  std::vector<AlignmentPlan> alignments = {};
  /// --alignfile. Its stem is the name of the word list that it gives.
  std::optional<AlignmentPlan> lexicon = {};
  /// What the user should know of the options. open_inputs() passes it on.
  std::vector<Message> warnings = {};

  /// With the alignments.
  std::vector<TextPlan*> all_texts();
};

/// Makes every refusal that needs no text. It looks for none either, so one task of many can afford it.
/// `loaded` saves loading the models of --subword again.
Plan plan_outputs(Job& job, const PreprocessOptions& options, SubwordModels loaded = {});

/// Finds and opens every text, and makes the refusals that need no more than their first bytes.
void open_inputs(Job& job, const PreprocessOptions& options, Plan& plan);

}  // namespace lmprep
