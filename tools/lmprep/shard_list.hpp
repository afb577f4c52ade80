// Lists of shards, as Slurm writes the indices of an array: `0-3,7`.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "flags.hpp"

namespace lmprep::cli {

/// `shards` is sorted.
inline std::string format_shards(const std::vector<std::size_t>& shards) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < shards.size(); first = ++last) {
    while (last + 1 < shards.size() && shards[last + 1] == shards[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", shards[first]);
    if (last != first) text += fmt::format("-{}", shards[last]);
  }
  return text;
}

inline std::vector<std::size_t> parse_shards(std::string_view text) {
  std::vector<std::size_t> shards;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::string_view item = text.substr(begin, text.find(',', begin) - begin);
    const std::size_t first = parse_number<std::uint16_t>("--shard", item.substr(0, item.find('-')));
    const std::size_t last = parse_number<std::uint16_t>("--shard", item.substr(item.find('-') + 1));
    if (last < first) throw Error(ErrorKind::usage, fmt::format("--shard {} runs backwards", item));
    for (std::size_t shard = first; shard <= last; ++shard) shards.push_back(shard);
    begin += item.size() + 1;
  }
  return shards;
}

}  // namespace lmprep::cli
