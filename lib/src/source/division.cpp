#include "source/division.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace lmprep {
namespace {

/// `total * part / parts`, without overflow.
std::uint64_t share_of(std::uint64_t total, std::uint64_t part, std::uint64_t parts) {
  return total / parts * part + total % parts * part / parts;
}

/// Stored bytes of a file that a shard should get.
struct ShardRange {
  std::size_t shard = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

void add_range_in_pieces(const ShardRange& range, std::size_t pieces, std::vector<ShardRange>& ranges) {
  const std::uint64_t bytes = range.end - range.begin;
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::uint64_t begin = range.begin + share_of(bytes, piece, pieces);
    const std::uint64_t end = range.begin + share_of(bytes, piece + 1, pieces);
    if (begin != end) ranges.push_back({range.shard, begin, end});
  }
}

/// `ranges` cover the file in order. Each begins at its first start, and runs on to the next that there is. A
/// range without a start thus goes to the one before it.
void add_portions(InputFile file, const std::vector<ShardRange>& ranges, const FindStart& find_start,
                  std::vector<Input>& shards) {
  Portion* previous = nullptr;
  for (const ShardRange& range : ranges) {
    const std::optional<std::uint64_t> start = range.begin == 0 ? 0 : find_start(range.begin, range.end);
    if (!start) continue;
    if (previous != nullptr) previous->end = *start;
    file.portion = {*start, ranges.back().end};
    previous = &shards[range.shard].files.emplace_back(file).portion;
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
    const bool spans_shards = start_of(first + 1) < end;
    if (const FindStart find_start = spans_shards ? starts_of_shards(file, reading, stop) : nullptr) {
      std::vector<ShardRange> ranges;
      for (std::size_t shard = first; shard < shards && start_of(shard) < end; ++shard) {
        const std::uint64_t own_begin = std::max(begin, start_of(shard)) - begin;
        const std::uint64_t own_end = std::min(end, start_of(shard + 1)) - begin;
        add_range_in_pieces({shard, own_begin, own_end}, pieces, ranges);
      }
      add_portions(file, ranges, find_start, result);
    } else {
      result[advance_to(first, begin + (end - begin) / 2)].files.push_back(file);
    }
    begin = end;
  }
  return result;
}

std::vector<Input> split_at_lines(const std::vector<Input>& shards,
                                  std::span<const std::uint64_t> first_lines,
                                  std::span<const std::uint64_t> ends) {
  std::vector<Input> result(ends.size(), {.name = shards.front().name, .partial = true});
  std::size_t next_portion = 0;
  for (const Input& shard : shards) {
    for (const InputFile& file : shard.files) {
      const std::uint64_t first = first_lines[next_portion++];
      const std::uint64_t last = next_portion < first_lines.size() ? first_lines[next_portion] : ends.back();
      for (std::uint64_t line = first; line < last;) {
        const auto end = std::ranges::upper_bound(ends, line);
        InputFile& selected = result[static_cast<std::size_t>(end - ends.begin())].files.emplace_back(file);
        selected.portion.skipped_lines = line - first;
        if (*end < last) selected.portion.most_lines = *end - line;
        line = *end;
      }
    }
  }
  return result;
}

void warn_of_idle_shards(const std::vector<Input>& shards, const Warn& warn) {
  const auto is_idle = [](const Input& shard) { return shard.files.empty(); };
  const auto idle = static_cast<std::size_t>(std::ranges::count_if(shards, is_idle));
  if (4 * idle <= shards.size()) return;
  warn({fmt::format("{} of the {} shards get no text, since only plain text, compressed frames and Parquet's "
                    "row groups can be divided; use fewer shards, or more and smaller files",
                    idle, shards.size()),
        shards.front().name});
}

void refuse_repeated_unpacking(const std::vector<Input>& shards) {
  constexpr std::size_t kMostReaders = 4;
  constexpr std::uint64_t kHarmlessBytes = 256 * kKiB;
  std::map<std::string, std::set<const Input*>> readers;
  for (const Input& shard : shards) {
    for (const InputFile& file : shard.files) {
      const bool is_costly = file.member != nullptr && !file.member->offset && !file.archive->is_zip();
      if (is_costly && file.status.size > kHarmlessBytes) readers[file.path].insert(&shard);
    }
  }
  for (const auto& [path, sharing] : readers) {
    if (sharing.size() <= kMostReaders) continue;
    throw Error(
        ErrorKind::usage,
        fmt::format("each of {} shards would decompress all of this archive; unpack it, make it a plain "
                    ".tar or a .zip, or run the job without shards",
                    sharing.size()),
        path);
  }
}

}  // namespace lmprep
