// A file of tags gives each row one tag however it is read, or is refused. Since hardly any changed file has
// the right checksums, the input also serves as a block, which is then written with them and read again.
#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "dataset/tags/tag_file.hpp"
#include "fuzz.hpp"
#include "lmprep/error.hpp"
#include "support.hpp"

namespace {

using namespace lmprep;
using Tag = std::tuple<std::string, std::uint64_t, std::string>;

constexpr std::uint64_t kMostRows = 500;

std::optional<Tag> tag_at(const ShardTags& tags, ShardTags::Cursor& cursor, std::uint64_t row) {
  try {
    const TagRun run = cursor.at(row);
    return Tag(tags.file_name(run.file), run.line, run.metadata);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Up to the first row that is refused.
std::vector<Tag> read_both_ways(const std::string& path) {
  const ShardTags streamed(path);
  ShardTags held(path);
  held.hold();
  ShardTags::Cursor ascending(streamed);
  std::vector<Tag> tags;
  while (tags.size() < kMostRows) {
    ShardTags::Cursor fresh(held);
    const std::optional<Tag> alone = tag_at(held, fresh, tags.size());
    const std::optional<Tag> in_turn = tag_at(streamed, ascending, tags.size());
    if (!alone || !in_turn) break;
    expect(alone == in_turn, "a row has one tag");
    tags.push_back(*alone);
  }
  return tags;
}

std::vector<Tag> write_runs(std::string_view block, const std::string& path) {
  OutputFile file(path, path, /*sync=*/false);
  TagWriter writer(file, [](std::uint64_t number) { return std::to_string(number); });
  std::vector<Tag> tags;
  RunDecoder runs(block);
  for (std::optional<TagRun> run; tags.size() < kMostRows && (run = runs.next());) {
    run->rows = std::min(run->rows, kMostRows - tags.size());
    writer.add(*run);
    for (; run->rows != 0; run->skip(1))
      tags.emplace_back(std::to_string(run->file), run->line, run->metadata);
  }
  writer.finish();
  file.close();
  return tags;
}

}  // namespace

void fuzz(std::string_view input) {
  const testing::Scratch scratch;
  read_both_ways(scratch.write("given", input));
  const std::string path = scratch.path("written");
  const std::vector<Tag> written = write_runs(input, path);
  expect(read_both_ways(path) == written, "the rows are read as they were written");
}
