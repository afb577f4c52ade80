// The hidden flags of the tools that lmprep replaces, so that their commands can be pasted.
#pragma once

#include "lmprep/options.hpp"

namespace lmprep::cli {

/// Those that people expect an effect of give a warning, and add it to `warnings`.
void declare_fairseq_flags(OptionList& flags, std::vector<Message>& warnings);

/// Of preprocess_data.py, in its older releases too.
void declare_megatron_flags(OptionList& flags);

}  // namespace lmprep::cli
