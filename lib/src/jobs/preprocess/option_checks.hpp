#pragma once

#include <vector>

#include "lmprep/preprocess.hpp"

namespace lmprep {

/// Throws for options that do not go together.
void check_combination(const PreprocessOptions& o);

/// For options that fairseq passes over in silence, and for the odd names that it gives.
std::vector<Message> option_warnings(const PreprocessOptions& o);

}  // namespace lmprep
