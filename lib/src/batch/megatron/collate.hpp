#pragma once

#include <span>

#include "batch/megatron/blend.hpp"
#include "batch/megatron/sources.hpp"

namespace lmprep::megatron {

/// The samples that begin at `starts`, a row each.
TokenBatch collate(std::span<const SampleStart> starts, const BlendIndex& index, const Sources& sources,
                   const TokenLoaderOptions& options);

}  // namespace lmprep::megatron
