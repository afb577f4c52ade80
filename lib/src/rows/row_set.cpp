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
  const bool has_identity = status.identity != decltype(status.identity)();
  if (now && (!has_identity || now->identity == status.identity) && now->size == status.size &&
      now->modified_ns == status.modified_ns)
    return;
  throw changed_rows_error(path);
}

void RowSet::add_shard(std::size_t input, const std::vector<DatasetInfo>& tracks) {
  const DatasetInfo& first = tracks.front();
  RowShard shard{.input = input, .format = &first.format(), .first_file = files.size()};
  std::tie(shard.measure, shard.length) = length_of(first);
  if (first.record() != nullptr) shard.known_rows = first.record()->sentences;
  if (shard.measure == RowShard::Measure::rows) shard.known_rows = shard.length;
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
void RowUnits::add_shard(Slices slices) {
  slices_.push_back(slices);
  firsts_.push_back(size() + std::max<std::size_t>(slices.count(), 1));
}

RowUnit RowUnits::operator[](std::size_t number) const {
  const std::size_t shard = part_holding(firsts_, number);
  const std::size_t slice = number - firsts_[shard];
  return {shard, slices_[shard].begin(slice), slices_[shard].end(slice)};
}

void RowSet::cut_units(std::uint64_t tokens_each) {
  for (const RowShard& shard : shards) units.add_shard({shard.length, shard.unit_length(tokens_each)});
}

std::string_view RowSet::input_file_name(std::size_t track, std::uint64_t file_number) const {
  const auto [shard, file] = shard_and_file(file_number);
  const RowShard& own = shards.at(shard);
  return own.input_files.empty() ? tags_of(own)[track]->file_name(file)
                                 : std::string_view(own.input_files[track].at(file));
}

const std::vector<std::shared_ptr<const ShardTags>>& RowSet::tags_of(const RowShard& shard) const {
  const std::scoped_lock lock(*tags_mutex);
  while (shard.tags.size() < shard.prefixes.size()) {
    const DatasetInfo track = DatasetFiles::open(shard.prefixes[shard.tags.size()]).info;
    shard.tags.push_back(std::make_shared<const ShardTags>(track));
  }
  return shard.tags;
}

std::uint64_t RowSet::known_rows() const {
  std::uint64_t sum = 0;
  for (const RowShard& shard : shards) sum += shard.known_rows;
  return sum;
}

std::uint64_t RowSet::tokens() const {
  std::uint64_t sum = 0;
  for (const RowShard& shard : shards) sum += shard.tokens;
  return sum;
}

}  // namespace lmprep
