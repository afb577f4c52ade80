// A SentencePiece model or a rank file with transformers' side files beside it, but no tokenizer.json.
// The file alone gives the ids of its own library, and the model that it came with may have others.
#pragma once

#include <string>

#include "tokenizer/files/side_files.hpp"

namespace lmprep {

// In each, `path` is that of the model's file.

/// For a file that is read as its own library reads it, whatever the settings say.
void warn_of_unused_settings(const FolderSettings& settings, const std::string& path,
                             LoadedTokenizer::Traits& traits);

/// A rank file holds no special tokens. If neither lmprep nor the user knows them, the settings give them.
void apply_settings_to_ranks(const FolderSettings& settings, const std::string& path, Blueprint& blueprint);

/// For a model that is named by its folder, and so stands for what AutoTokenizer makes of that. Adds the
/// BOS and EOS that the settings ask for. If they show that the ids differ in more, that is a conflict.
void apply_settings_to_sentencepiece(const FolderSettings& settings, const std::string& path,
                                     Blueprint& blueprint);

}  // namespace lmprep
