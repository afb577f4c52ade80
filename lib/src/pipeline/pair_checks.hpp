// What ties a source, its target and their alignments together.
#pragma once

#include <string>

#include "pipeline/text_pass.hpp"

namespace lmprep {

/// Throws unless the two texts have as many lines.
void check_equal_lines(const TextPass& first, const TextPass& second, bool exact_would_pass = true);

/// Throws unless there is a line of alignments for each sentence, with positions inside it.
/// `target` may be null.
void check_alignments(Job& job, const TextPass& alignments, const TextPass& source, const TextPass* target);

struct AlignedSide {
  const TextPass& text;
  const Vocabulary& vocabulary;
};

/// fairseq's `alignment.SOURCE-TARGET.txt`: each source word with the target word most often aligned to it.
std::string build_lexicon(Job& job, const TextPass& alignments, AlignedSide source, AlignedSide target);

}  // namespace lmprep
