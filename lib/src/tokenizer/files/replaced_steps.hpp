// The settings by which transformers replaces steps of a tokenizer.json with its own.
#pragma once

#include <string>

#include "tokenizer/files/side_files.hpp"

namespace lmprep {

/// `add_prefix_space`, for a tokenizer that writes a mark for each space.
void resolve_leading_mark(const FolderSettings& settings, Blueprint& blueprint);

/// `fix_mistral_regex`.
void resolve_mistrals_pattern(const FolderSettings& settings, Blueprint& blueprint);

/// The warning for an `add_prefix_space` that only one version of transformers obeys.
std::string disputed_prefix_space(bool tokenizer_adds);

}  // namespace lmprep
