// The id that divides the inputs' documents, from their manifests or else from their first rows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jobs/select/inputs.hpp"

namespace lmprep {

/// `unrecorded` has the first shard of each input that names no tokenizer. Throws if the inputs disagree.
std::optional<std::uint32_t> find_delimiter(Job& job, const SelectOptions& options,
                                            const SelectInputs& inputs,
                                            const std::vector<DatasetInfo>& unrecorded,
                                            DictionaryCache& cache);

}  // namespace lmprep
