#pragma once

#include "base/buffer.hpp"
#include "base/parallel_for.hpp"
#include "vocab/word_table.hpp"

namespace lmprep {

/// The ids from `first` on with a count of at least `threshold`, in fairseq's
/// order: by falling count, then by bytes. A sample sort, in which no thread passes over all words.
Buffer<WordId> rank_words(const WordTable& table, WordId first, std::int64_t threshold,
                          const ParallelFor& parallel_for);

}  // namespace lmprep
