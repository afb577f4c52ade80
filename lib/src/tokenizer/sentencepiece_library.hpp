#pragma once

#include "tokenizer/tokenizer.hpp"

namespace lmprep {

/// For the rare models that are not composed of lmprep's own parts. Of `traits` it keeps the digest, the
/// path and the warnings. The library takes each text whole, and cannot be stopped within one.
std::unique_ptr<LoadedTokenizer> load_with_sentencepiece_library(const ModelFile& file,
                                                                 LoadedTokenizer::Traits traits);

}  // namespace lmprep
