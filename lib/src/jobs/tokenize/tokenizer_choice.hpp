// The tokenizer and the delimiter that a job's options name.
#pragma once

#include "base/require.hpp"
#include "lmprep/tokenize.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

std::unique_ptr<LoadedTokenizer> load_chosen_tokenizer(const TokenizeOptions& o, const Warn& warn);

/// Throws if neither the options nor the tokenizer's files name one.
std::uint32_t choose_delimiter(const TokenizeOptions& o, const LoadedTokenizer& tokenizer);

}  // namespace lmprep
