// Which text each shard reads: a function of the inputs and the number of shards alone.
#pragma once

#include <vector>

#include "source/text_source.hpp"

namespace lmprep {

/// Shards of about equal stored size, in order: byte ranges of plain files, and other files whole.
/// Each range is listed as `pieces` portions, whose lines a scan then counts apart.
std::vector<Input> split_input(const Input& input, const ReadOptions& reading, std::size_t shards,
                               std::size_t pieces, const std::stop_token& stop);

/// The lines [begin, end) of the text that `shards` make up. `first_lines` has the number of lines before
/// each of their portions, and `lines` their sum.
Input select_line_range(const std::vector<Input>& shards, const std::vector<std::uint64_t>& first_lines,
                        std::uint64_t lines, std::uint64_t begin, std::uint64_t end);

}  // namespace lmprep
