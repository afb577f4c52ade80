#pragma once

#include "run/job.hpp"
#include "store/stored_dataset.hpp"

namespace lmprep {

/// Passes documents [begin, end) of a dataset in Megatron's layout to `write` as JSON Lines, without what
/// tokenize() put around their texts.
void decode_documents(Job& job, StoredDataset& dataset, std::uint64_t begin, std::uint64_t end,
                      const std::function<void(std::string_view)>& write);

}  // namespace lmprep
