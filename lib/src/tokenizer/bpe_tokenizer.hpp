#pragma once

#include "tokenizer/bpe_model.hpp"
#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// Throws, without a path, for a pattern that is not implemented.
std::unique_ptr<LoadedTokenizer> make_bpe_tokenizer(BpeModel model, std::uint64_t digest);

}  // namespace lmprep
