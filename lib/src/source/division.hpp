// Which text each shard reads: a function of the inputs and the number of shards alone.
#pragma once

#include <span>
#include <vector>

#include "base/require.hpp"
#include "source/text_file.hpp"

namespace lmprep {

/// Shards of about equal stored size, in order: byte ranges of plain files, runs of frames or
/// of row groups, and other files whole.
/// Each range is listed as `pieces` portions, whose lines a scan then counts apart.
std::vector<Input> split_input(const Input& input, const ReadOptions& reading, std::size_t shards,
                               std::size_t pieces, const std::stop_token& stop);

/// The text that `shards` make up, divided anew so that each shard ends before its line in `ends`.
/// `first_lines` has the number of lines before each of their portions.
std::vector<Input> split_at_lines(const std::vector<Input>& shards,
                                  std::span<const std::uint64_t> first_lines,
                                  std::span<const std::uint64_t> ends);

/// Warns if compressed files leave many of `shards` without text.
void warn_of_idle_shards(const std::vector<Input>& shards, const Warn& warn);

/// Throws if many of `shards` would each have to decompress the same large archive from its start.
void refuse_repeated_unpacking(const std::vector<Input>& shards);

}  // namespace lmprep
