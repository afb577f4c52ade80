#include "rows/row_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/bytes.hpp"
#include "dataset/reader.hpp"
#include "io/path.hpp"
#include "lmprep/wording.hpp"

namespace lmprep {
namespace {

/// A unit's extents are all in memory at once.
constexpr std::uint64_t kMostRowsInUnit = 65536;

/// Of the files that its rows are read from.
std::vector<std::string> suffixes_of(const DatasetInfo& dataset, RowShard::Measure measure) {
  const Format& format = dataset.format();
  std::vector<std::string> suffixes = {std::string(format.data_suffix)};
  if (format.is_table()) return suffixes;
  if (measure == RowShard::Measure::rows)
    suffixes.emplace_back(format.index != nullptr ? ".idx" : format.flat->ends_suffix);
  for (const Column column : dataset.columns) suffixes.push_back(format.suffix_of(column));
  return suffixes;
}

std::pair<RowShard::Measure, std::uint64_t> length_of(const DatasetInfo& dataset) {
  using Measure = RowShard::Measure;
  const Format& format = dataset.format();
  if (format.index != nullptr)
    return {Measure::rows, format.has_documents() ? dataset.shape.documents : dataset.shape.sentences};
  if (format.is_table()) return {Measure::row_groups, format.flat->open_table(dataset.data_path())->groups()};
  const DatasetReader reader(DatasetFiles::reopen(dataset));
  if (const std::optional<std::uint64_t> rows = reader.listed_sentences()) return {Measure::rows, *rows};
  return {Measure::tokens, dataset.tokens};
}

/// Whether `next` is the shard after `last` of a format that is cut anywhere.
bool follows_on(const RowShard& last, const DatasetInfo& next) {
  const Format& format = next.format();
  if (last.format != &format || format.cut() != Cut::anywhere) return false;
  const std::optional<ShardName> name = format.parse_shard(file_name_of(last.prefixes[0]));
  return name && sibling_of(last.prefixes[0], format.shard_stem(name->stem, name->number + 1)) == next.prefix;
}

}  // namespace

std::uint64_t RowShard::unit_length(std::uint64_t tokens_each) const {
  if (measure == Measure::row_groups) return 1;
  if (measure == Measure::tokens) return tokens_each;
  const std::uint64_t units = std::max<std::uint64_t>(divide_up(tokens, tokens_each), 1);
  return std::clamp<std::uint64_t>(divide_up(length, units), 1, kMostRowsInUnit);
}

Error changed_rows_error(const std::string& path) {
  return {ErrorKind::data, "an input changed while it was read; run the job again", path};
}

void RowFile::check_unchanged() const {
  const std::optional<os::Status> now = os::status(path);
  if (now && now->identity == status.identity && now->size == status.size &&
      now->modified_ns == status.modified_ns)
    return;
  throw changed_rows_error(path);
}

void RowSet::add_shard(std::size_t input, const std::vector<DatasetInfo>& tracks) {
  const DatasetInfo& first = tracks.front();
  RowShard shard{.input = input, .format = &first.format(), .first_file = files.size()};
  std::tie(shard.measure, shard.length) = length_of(first);
  for (const DatasetInfo& track : tracks) {
    if (&track != &first && length_of(track).second != shard.length) {
      throw Error(
          ErrorKind::data,
          fmt::format("it has {}, but {} has {}, so they are no pair, or not from one run",
                      counted(length_of(track).second, "sentence"), first.prefix, format_count(shard.length)),
          track.prefix);
    }
    shard.prefixes.push_back(track.prefix);
    shard.tags.push_back(std::make_shared<const ShardTags>(track));
    shard.tokens += track.tokens;
    for (const std::string& suffix : suffixes_of(track, shard.measure)) {
      const std::optional<os::Status> status = os::status(track.prefix + suffix);
      if (!status) throw changed_rows_error(track.prefix + suffix);
      RowFile& file = files.emplace_back(RowFile{track.prefix + suffix, *status});
      if (track.manifest) file.listed = track.manifest->listed_digest(suffix);
    }
    // Or the files that were just noted might be newer than their headers.
    if (track.marker) check_not_replaced(track.marker->path, track.marker->identity);
  }
  shard.files = files.size() - shard.first_file;
  if (!shards.empty()) shards.back().is_continued = follows_on(shards.back(), first);
  shards.push_back(std::move(shard));
}

// An empty shard has a unit too, so that its files are checked.
void RowSet::cut_units(std::uint64_t tokens_each) {
  for (std::size_t number = 0; number < shards.size(); ++number) {
    const Slices slices{shards[number].length, shards[number].unit_length(tokens_each)};
    for (std::size_t slice = 0; slice < std::max<std::size_t>(slices.count(), 1); ++slice)
      units.push_back({number, slices.begin(slice), slices.end(slice)});
  }
}

std::string_view RowSet::input_file_name(std::size_t track, std::uint64_t file_number) const {
  const auto [shard, file] = shard_and_file(file_number);
  return shards.at(shard).tags[track]->file_name(file);
}

std::uint64_t RowSet::tokens() const {
  std::uint64_t sum = 0;
  for (const RowShard& shard : shards) sum += shard.tokens;
  return sum;
}

}  // namespace lmprep
