#pragma once

#include "tokenizer/tokenizer.hpp"

namespace lmprep {

std::unique_ptr<LoadedTokenizer> make_sentencepiece_tokenizer(const ModelFile& file, std::uint64_t digest);

}  // namespace lmprep
