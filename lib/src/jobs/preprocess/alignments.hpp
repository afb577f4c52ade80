// Word alignments, held against the sentences that they link.
#pragma once

#include <string>

#include "jobs/preprocess/text_pass.hpp"

namespace lmprep {

/// Throws unless there is a line of alignments for each sentence, with positions inside it.
/// `target` may be null.
void check_alignments(Job& job, const TextPass& alignments, const TextPass& source, const TextPass* target);

struct AlignedSide {
  const TextPass& text;
  const Vocabulary& vocabulary;
};

/// Writes `alignment.SOURCE-TARGET.txt`: the two words of every link. fairseq means to keep only each
/// word's commonest partner, but counts by tensors, which are never equal as keys.
void write_aligned_words(Job& job, const TextPass& alignments, AlignedSide source, AlignedSide target,
                         OutputFile& file);

}  // namespace lmprep
