// From options to what is read and written. fairseq's rules for names and flags all live here.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/input.hpp"
#include "lmprep/preprocess.hpp"
#include "scan/scan.hpp"
#include "store/encoded_shards.hpp"
#include "vocab/task.hpp"

namespace lmprep {

/// One input: a split in one language, or its alignments.
struct TextPlan {
  enum class Output {
    none,     ///< Only counted.
    dataset,  ///< `stem.bin` and `stem.idx`.
    copy,     ///< The text itself, as `stem`.
  };

  std::string split;
  std::string language;
  Input input;
  ReadOptions reading;
  std::uint64_t window_bytes = 0;
  std::string stem;
  Output output = Output::none;
  bool counted = false;
  /// Alignments refer to its sentences, so its ids are staged even if they are not published.
  bool aligned = false;
  /// If there are any, they take the place of a scan.
  std::vector<EncodedShard> shards;
};

struct DictionaryPlan {
  /// A joined dictionary is saved once for each language.
  std::vector<std::string> languages;
  std::optional<InputFile> supplied;
  VocabularyLimits limits;
  std::vector<TextPlan*> texts;
  /// If set, it makes a dictionary that is not supplied, in place of counting the texts.
  std::function<void(Vocabulary&)> fill;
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
  Task task;
  std::shared_ptr<const LoadedTokenizer> subword;
  std::deque<TextPlan> texts;
  std::vector<DictionaryPlan> dictionaries;
  /// Those whose line counts must agree.
  std::vector<PairPlan> pairs;
  std::vector<AlignmentPlan> alignments;
  /// --alignfile. Its stem is the name of the word list that it gives.
  std::optional<AlignmentPlan> lexicon;
  /// Whether texts' shards are published apart.
  bool keep_shards = false;
};

/// Makes every refusal that needs no more than the first bytes of the inputs. Unless `thorough`, it
/// opens no text and gives no warning: one task of many has no need to.
Plan plan_preprocessing(Job& job, const PreprocessOptions& options, bool thorough = true);

}  // namespace lmprep
