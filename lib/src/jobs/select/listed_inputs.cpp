#include "jobs/select/listed_inputs.hpp"

#include <algorithm>
#include <vector>

#include "output/packed_arrays.hpp"

namespace lmprep {
namespace {

struct ListedShard {
  std::uint64_t input = 0;
  std::uint64_t format = 0;  ///< Among formats().
  std::uint64_t files = 0;
  std::uint64_t tokens = 0;
  std::uint64_t measure = 0;
  std::uint64_t length = 0;
  std::uint64_t known_rows = 0;
  std::uint64_t is_continued = 0;
};

struct ListedFile {
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
};

/// Strings end to end, which may hold any bytes.
struct NameList {
  std::string bytes = {};
  std::vector<std::uint64_t> ends = {0};
  std::size_t taken = 0;

  void add(std::string_view name) { ends.push_back(bytes.append(name).size()); }
  std::string take() {
    ++taken;
    return bytes.substr(ends[taken - 1], ends[taken] - ends[taken - 1]);
  }
  std::vector<std::string> take(std::size_t count) {
    std::vector<std::string> names(count);
    for (std::string& name : names) name = take();
    return names;
  }
};

}  // namespace

std::string pack_listed_inputs(const ListedInputs& inputs) {
  NameList names;
  std::vector<std::uint64_t> counts;
  for (const std::vector<std::string>* list : {&inputs.names, &inputs.references, &inputs.tails}) {
    counts.push_back(list->size());
    for (const std::string& name : *list) names.add(name);
  }
  std::vector<ListedShard> shards;
  for (const RowShard& shard : inputs.set.shards) {
    const auto format =
        static_cast<std::uint64_t>(std::ranges::find(formats(), shard.format) - formats().begin());
    shards.push_back({shard.input, format, shard.files, shard.tokens,
                      static_cast<std::uint64_t>(shard.measure), shard.length, shard.known_rows,
                      shard.is_continued ? 1U : 0U});
    for (const std::string& prefix : shard.prefixes) names.add(prefix);
  }
  std::vector<ListedFile> files;
  for (const RowFile& file : inputs.set.files) {
    files.push_back({file.status.size, file.status.modified_ns});
    names.add(file.path);
  }
  std::vector<std::uint32_t> delimiter;
  if (inputs.delimiter) delimiter.push_back(*inputs.delimiter);
  return pack_arrays(counts, shards, files, names.bytes, names.ends, delimiter, inputs.telling_shards,
                     inputs.shortened_rows);
}

ListedInputs unpack_listed_inputs(std::string_view packed) {
  ListedInputs inputs;
  std::vector<std::uint64_t> counts;
  std::vector<ListedShard> shards;
  std::vector<ListedFile> files;
  NameList names;
  std::vector<std::uint32_t> delimiter;
  unpack_arrays(packed, counts, shards, files, names.bytes, names.ends, delimiter, inputs.telling_shards,
                inputs.shortened_rows);
  inputs.names = names.take(counts[0]);
  inputs.references = names.take(counts[1]);
  inputs.tails = names.take(counts[2]);
  if (!delimiter.empty()) inputs.delimiter = delimiter[0];

  std::size_t first_file = 0;
  inputs.set.shards.reserve(shards.size());
  for (const ListedShard& shard : shards) {
    inputs.set.shards.push_back({.input = shard.input,
                                 .format = formats()[shard.format],
                                 .prefixes = names.take(inputs.tails.size()),
                                 .first_file = first_file,
                                 .files = shard.files,
                                 .tokens = shard.tokens,
                                 .measure = static_cast<RowShard::Measure>(shard.measure),
                                 .length = shard.length,
                                 .known_rows = shard.known_rows,
                                 .is_continued = shard.is_continued != 0});
    first_file += shard.files;
  }
  inputs.set.files.reserve(files.size());
  for (const ListedFile& file : files)
    inputs.set.files.push_back({names.take(), {os::FileType::regular, file.size, file.modified_ns, {}}});
  return inputs;
}

std::string pack_input_files(const RowSet& set) {
  NameList names;
  std::vector<std::uint64_t> counts;
  for (const RowShard& shard : set.shards) {
    for (const std::shared_ptr<const ShardTags>& tags : set.tags_of(shard)) {
      counts.push_back(tags->file_count());
      for (std::uint64_t file = 0; file < counts.back(); ++file) names.add(tags->file_name(file));
    }
  }
  return pack_arrays(counts, names.bytes, names.ends);
}

void unpack_input_files(std::string_view packed, RowSet& set) {
  NameList names;
  std::vector<std::uint64_t> counts;
  unpack_arrays(packed, counts, names.bytes, names.ends);
  auto count = counts.begin();
  for (RowShard& shard : set.shards) {
    while (shard.input_files.size() < shard.prefixes.size())
      shard.input_files.push_back(names.take(*count++));
  }
}

}  // namespace lmprep
