// What the words of a fairseq dictionary are, if the first step of a recipe cut the text into subwords.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "dataset/manifest.hpp"
#include "run/job.hpp"
#include "tokenizer/tokenizer.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

enum class SubwordKind {
  none,          ///< Each is taken as it is.
  marked_units,  ///< `@@` ends each unit but a word's last. Plain words are such units too.
  pieces,        ///< SentencePiece's, in which U+2581 stands for a space.
  token_ids,     ///< A tokenizer's ids, in decimal.
};

struct Subwords {
  SubwordKind kind = SubwordKind::none;
  std::shared_ptr<const LoadedTokenizer> tokenizer = {};  ///< For SubwordKind::token_ids.
};

/// The dictionary's own marks decide, if it has only one kind. If not, the model in the manifest of the
/// dataset at `prefix` does, and where that is gone, `chosen_model`, which may be empty.
///
/// Gives nothing if the words are numbers, and nothing shows whether they are ids. Throws if the manifest
/// shows that they are, and there is no tokenizer.
std::optional<Subwords> find_subwords(Job& job, const Vocabulary& vocabulary, const Manifest* manifest,
                                      const std::string& prefix, const std::string& chosen_model);

/// The one that --subword named. Null if there was none, or it is no longer there as it was.
std::shared_ptr<const LoadedTokenizer> find_recorded_subword_tokenizer(const Manifest& manifest,
                                                                       const std::string& prefix);

}  // namespace lmprep
