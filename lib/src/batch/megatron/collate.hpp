#pragma once

#include <span>

#include "batch/batch_memory.hpp"
#include "batch/megatron/blend.hpp"
#include "batch/megatron/sources.hpp"

namespace lmprep::megatron {

inline constexpr std::size_t kTokenCellBytes = 3 * sizeof(std::int64_t) + sizeof(float);

/// The samples that begin at `starts`, a row each.
TokenBatch collate(std::span<const SamplePlace> starts, const BlendIndex& index, const Sources& sources,
                   const TokenLoaderOptions& options, BlockPool& pool);

}  // namespace lmprep::megatron
