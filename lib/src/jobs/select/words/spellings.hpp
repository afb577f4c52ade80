// The text that each id stands for, such that a row's text is that of its ids end to end.
#pragma once

#include "jobs/select/words/word_hasher.hpp"
#include "tokenizer/tokenizer.hpp"
#include "vocab/vocabulary.hpp"

namespace lmprep {

/// A special token is a space.
Spellings spell_ids(const LoadedTokenizer& tokenizer, const ParallelFor& parallel_for);

/// Joins subword-nmt's and SentencePiece's pieces, and undoes Moses' escapes.
Spellings spell_ids(const Vocabulary& vocabulary);

/// Whether nearly all of its words are decimal numbers, as when they are a tokenizer's ids.
bool lists_numbers(const Vocabulary& vocabulary);
/// For such a dictionary. `tokens` are the tokenizer's spellings.
Spellings spell_listed_ids(const Vocabulary& vocabulary, const Spellings& tokens);

}  // namespace lmprep
