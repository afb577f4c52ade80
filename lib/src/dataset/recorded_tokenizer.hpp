// A manifest's tokenizer as the Tokenizer of programs.
#pragma once

#include "dataset/manifest.hpp"
#include "lmprep/tokenizer.hpp"

namespace lmprep {

/// Sets the manifest's record, without a delimiter or a frame, and the options that belong to it.
void record_tokenizer(const Tokenizer& tokenizer, Manifest& manifest);

/// How the recorded tokenizer is read from another path, if it is a rank file that lmprep does not know.
TokenizerOptions rank_file_options(const Manifest::TokenizerRecord& record);

/// The name and the options that load the tokenizer of a manifest that has one.
std::pair<std::string, TokenizerOptions> recorded_tokenizer(const Manifest& manifest);

/// Throws if its files are gone, or have changed. `prefix` is for messages.
Tokenizer open_recorded_tokenizer(const Manifest& manifest, const std::string& prefix);

}  // namespace lmprep
