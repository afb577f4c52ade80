// The inputs of a sharded select, as its plan stores them. Opening thousands of shards in each of thousands
// of tasks would overwhelm a shared file system, so a task reads this list, and opens only the shards it
// reads.
#pragma once

#include <string>
#include <string_view>

#include "jobs/select/inputs.hpp"

namespace lmprep {

std::string pack_listed_inputs(const ListedInputs& inputs);
/// The set's files lack their identities and their digests.
ListedInputs unpack_listed_inputs(std::string_view packed);

/// The files that the rows' origins name. After a shuffle, every part has rows from all of them.
std::string pack_input_files(const RowSet& set);
void unpack_input_files(std::string_view packed, RowSet& set);

}  // namespace lmprep
