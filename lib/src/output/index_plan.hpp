// The index of any run of documents, as pieces of the indexes of the parts that hold them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "output/output_plan.hpp"

namespace lmprep {

/// The `.idx` of the documents [begin, end) of all parts, which have `format`. It reads nothing.
FilePlan plan_index(std::span<const EncodedPart> parts, IndexPlace begin, IndexPlace end, Storage storage);

/// Where the shards of parts that list their documents end. A shard takes as many documents as fit in
/// `most_tokens`, and at least one that has tokens. It reads a few entries of an index for each cut.
std::vector<IndexPlace> find_shard_ends(std::span<const EncodedPart> parts, std::uint64_t most_tokens);

}  // namespace lmprep
