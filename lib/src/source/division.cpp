#include "source/division.hpp"

namespace lmprep {
namespace {

/// `total * part / parts`, without overflow.
std::uint64_t share_of(std::uint64_t total, std::uint64_t part, std::uint64_t parts) {
  return total / parts * part + total % parts * part / parts;
}

void add_portions(Input& shard, InputFile file, std::uint64_t begin, std::uint64_t end, std::size_t pieces) {
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    file.portion = {begin + share_of(end - begin, piece, pieces),
                    begin + share_of(end - begin, piece + 1, pieces)};
    if (file.portion.begin != file.portion.end) shard.files.push_back(file);
  }
}

}  // namespace

std::vector<Input> split_input(const Input& input, const ReadOptions& reading, std::size_t shards,
                               std::size_t pieces, const std::stop_token& stop) {
  std::vector<Input> result(shards, {.name = input.name, .partial = true});
  const std::uint64_t total = input.stored_size();
  const auto start_of = [&](std::size_t shard) { return share_of(total, shard, shards); };
  const auto advance_to = [&](std::size_t shard, std::uint64_t offset) {
    while (shard + 1 < shards && start_of(shard + 1) <= offset) ++shard;
    return shard;
  };
  std::size_t first = 0;
  std::uint64_t begin = 0;
  for (const InputFile& file : input.files) {
    const std::uint64_t end = begin + file.stored_size();
    first = advance_to(first, begin);
    if (start_of(first + 1) >= end || !is_divisible(file, reading, stop)) {
      result[advance_to(first, begin + (end - begin) / 2)].files.push_back(file);
    } else {
      for (std::size_t shard = first; shard < shards && start_of(shard) < end; ++shard) {
        add_portions(result[shard], file, std::max(begin, start_of(shard)) - begin,
                     std::min(end, start_of(shard + 1)) - begin, pieces);
      }
    }
    begin = end;
  }
  return result;
}

Input select_line_range(const std::vector<Input>& shards, const std::vector<std::uint64_t>& first_lines,
                        std::uint64_t lines, std::uint64_t begin, std::uint64_t end) {
  Input selected{.name = shards.front().name, .partial = true};
  std::size_t index = 0;
  for (const Input& shard : shards) {
    for (InputFile file : shard.files) {
      const std::uint64_t first = first_lines.at(index++);
      const std::uint64_t last = index < first_lines.size() ? first_lines[index] : lines;
      if (std::max(first, begin) >= std::min(last, end)) continue;
      file.portion.skipped_lines = std::max(first, begin) - first;
      if (end < last) file.portion.most_lines = end - std::max(first, begin);
      selected.files.push_back(std::move(file));
    }
  }
  return selected;
}

}  // namespace lmprep
