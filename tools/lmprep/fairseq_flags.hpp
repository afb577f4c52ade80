#pragma once

#include <vector>

#include "flags.hpp"

namespace lmprep::cli {

/// The flags that fairseq-preprocess takes but does not use. Those that people expect an effect of
/// add to `warnings`.
void declare_idle_fairseq_flags(Flags& flags, std::vector<Message>& warnings);

}  // namespace lmprep::cli
