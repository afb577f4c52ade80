#include "rows/row_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace lmprep {
namespace {

/// Units have about equal numbers of rows, so one with long rows is read in several runs of this size.
constexpr std::uint64_t kTokensInRun = kMiB;
constexpr std::uint64_t kFirstLookAhead = 4096;

template <class Id>
void check_ids_below(std::span<const Id> ids, std::uint64_t symbols, std::uint64_t first,
                     const std::string& path) {
  if (symbols > std::numeric_limits<Id>::max()) return;
  const auto limit = static_cast<Id>(symbols);
  Id is_any_wrong = 0;  // as wide as an id, so that the compiler vectorizes the loop
  for (const Id id : ids) is_any_wrong |= static_cast<Id>(id >= limit);
  if (is_any_wrong == 0) return;
  const auto wrong = std::ranges::find_if(ids, [&](Id id) { return id >= symbols; });
  const std::uint64_t position = first + static_cast<std::uint64_t>(wrong - ids.begin());
  if (std::uint64_t{*wrong} == kImpossibleId) {
    throw Error(ErrorKind::data,
                fmt::format("token {} is negative or too large to be an id; the file is damaged", position),
                path);
  }
  throw Error(ErrorKind::data,
              fmt::format("token {} has the id {}, but there are only {} symbols; the dictionary or the "
                          "tokenizer is another, or the file is damaged",
                          position, *wrong, symbols),
              path);
}

/// Whether the file's bytes are ids of this width as they are.
bool is_stored_as(Storage storage, std::size_t width) {
  if (storage.format->id_bias != 0) return false;
  if (width == 2) return storage.id_type == IdType::uint16;
  return storage.id_type == IdType::int32 || storage.id_type == IdType::uint32;
}

std::uint32_t checked_row_size(std::uint64_t tokens, const std::string& prefix) {
  if (tokens < kLongestSentence) return static_cast<std::uint32_t>(tokens);
  throw Error(ErrorKind::data,
              fmt::format("a document has more than the {} tokens that a row can have", kLongestSentence - 1),
              prefix);
}

}  // namespace

void RowReader::Loaded::restart(std::uint64_t token) {
  first_token = token;
  tokens = 0;
  ids.clear();
  ids.reserve(1);  // a row without ids has an address too
  for (Buffer<char>& column : columns.values) {
    column.clear();
    column.reserve(1);
  }
}

void RowReader::read(const UnitPiece& piece, const Visit& visit) {
  if (set_.shards[piece.unit.shard].measure == RowShard::Measure::rows) {
    const auto [shard, begin, end] = piece.unit;
    const std::uint64_t rows = end - begin;
    return read_unit({shard, begin + std::min(piece.first_row, rows), begin + std::min(piece.end_row, rows)},
                     visit);
  }
  std::uint64_t number = 0;
  read_unit(piece.unit, [&](const Row& row) {
    if (number >= piece.first_row && number < piece.end_row) visit(row);
    ++number;
  });
}

void RowReader::read_unit(const RowUnit& unit, const Visit& visit) {
  open(unit.shard);
  if (unit.begin == unit.end) return;
  if (table_) return read_table(unit, visit);
  if (readers_[0].listed_sentences()) return read_listed(unit, visit);
  read_delimited(unit, visit);
}

void RowReader::open(std::size_t number) {
  const RowShard& shard = set_.shards[number];
  if (shard_ == &shard) return;
  shard_ = nullptr;
  readers_.clear();
  table_.reset();
  if (shard.format->is_table()) {
    table_ = shard.format->flat->open_table(set_.files[shard.first_file].path);
  } else {
    for (const std::string& prefix : shard.prefixes) readers_.emplace_back(prefix);
  }
  for (const RowFile& file : std::span(set_.files).subspan(shard.first_file, shard.files))
    file.check_unchanged();
  if (reads_tags_) open_tags(shard);
  shard_ = &shard;
  stored_delimiter_leads_ = shard.format->delimiter_leads();
}

void RowReader::load(const DatasetReader& reader, std::size_t track, std::uint64_t first, std::size_t count) {
  const TrackForm& form = set_.form.tracks[track];
  Loaded& loaded = loaded_[track];
  const Storage stored = reader.shape().storage;
  if (is_stored_as(stored, form.width)) {
    const std::span<char> bytes = loaded.ids.extend(count * form.width);
    reader.data().read_at(stored.ids_at() + first * form.width, bytes);
    // A negative id shows as one from 2^31 on.
    const bool is_signed = stored.id_type == IdType::int32;
    const std::uint64_t symbols = is_signed ? std::min(form.symbols, kLongestSentence + 1) : form.symbols;
    const IdRun run{bytes.data(), count, form.width};
    if (checks_) run.visit([&](auto ids) { check_ids_below(ids, symbols, first, reader.data_path()); });
    loaded.tokens += count;
  } else {
    reader.read_ids(first, count, wide_);
    take_wide_ids(track, first, reader.data_path());
  }
  for (const Column column : form.columns)
    reader.column_files().at(column).read_at(first, loaded.columns[column].extend(count));
}

void RowReader::take_wide_ids(std::size_t track, std::uint64_t first, const std::string& path) {
  const TrackForm& form = set_.form.tracks[track];
  Loaded& loaded = loaded_[track];
  const std::span<const std::uint32_t> ids = wide_;
  if (checks_) check_ids_below(ids, form.symbols, first, path);
  loaded.tokens += ids.size();
  if (form.width == 4) return loaded.ids.append(bytes_of(ids));
  auto* narrow = reinterpret_cast<std::uint16_t*>(loaded.ids.extend(2 * ids.size()).data());
  std::ranges::transform(ids, narrow, [](std::uint32_t id) { return static_cast<std::uint16_t>(id); });
}

Row::Track RowReader::view(std::size_t track, std::uint64_t first_token, std::uint64_t end_token) const {
  const TrackForm& form = set_.form.tracks[track];
  const Loaded& loaded = loaded_[track];
  const std::size_t skipped = first_token - loaded.first_token;
  Row::Track viewed{{loaded.ids.data() + skipped * form.width, end_token - first_token, form.width}};
  for (const Column column : form.columns) viewed.columns[column] = loaded.columns[column].data() + skipped;
  return viewed;
}

void RowReader::list_rows(const RowUnit& unit) {
  first_sentences_.clear();
  if (readers_[0].lists_documents()) return list_documents(unit);
  const std::size_t rows = unit.end - unit.begin;
  for (std::size_t track = 0; track < readers_.size(); ++track) {
    const DatasetReader& reader = readers_[track];
    std::vector<std::uint64_t>& starts = starts_[track];
    if (reader.index()) {
      const std::vector<Extent> extents = reader.read_extents(unit.begin, rows);
      starts = {extents.front().start};
      for (const Extent& extent : extents) starts.push_back(extent.end());
      continue;
    }
    starts = {reader.listed_start(unit.begin)};
    while (starts.size() <= rows) {
      for (const Extent& extent : reader.find_extents(unit.begin + starts.size() - 1, starts.back()))
        starts.push_back(extent.end());
    }
    starts.resize(rows + 1);
  }
}

void RowReader::list_documents(const RowUnit& unit) {
  const DatasetReader& reader = readers_[0];
  first_sentences_ = reader.read_document_bounds(unit.begin, unit.end - unit.begin);
  const std::uint64_t first = first_sentences_.front();
  const std::vector<Extent> extents = reader.read_extents(first, first_sentences_.back() - first);
  sentence_sizes_.clear();
  for (const Extent& extent : extents) sentence_sizes_.push_back(extent.size);
  const std::uint64_t end = extents.empty() ? 0 : extents.back().end();
  starts_[0].clear();
  for (std::uint64_t& sentence : first_sentences_) {
    sentence -= first;
    starts_[0].push_back(sentence < extents.size() ? extents[sentence].start : end);
  }
}

void RowReader::read_listed(const RowUnit& unit, const Visit& visit) {
  list_rows(unit);
  row_number_ = unit.begin;
  const std::size_t rows = unit.end - unit.begin;
  const std::vector<std::uint64_t>& starts = starts_[0];
  for (std::size_t begin = 0, end = 0; begin < rows; begin = end) {
    end = std::max(part_holding(starts, starts[begin] + kTokensInRun), begin + 1);
    checked_row_size(starts[end] - starts[begin], shard_->prefixes[0]);
    for (std::size_t track = 0; track < readers_.size(); ++track) {
      const std::uint64_t first = starts_[track][begin];
      loaded_[track].restart(first);
      load(readers_[track], track, first, starts_[track][end] - first);
    }
    Row row;
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t track = 0; track < readers_.size(); ++track)
        row.tracks[track] = view(track, starts_[track][i], starts_[track][i + 1]);
      const auto size = static_cast<std::uint32_t>(row.tracks[0].ids.size);
      row.sentences = {&size, 1};
      if (!first_sentences_.empty()) {
        const std::size_t count = first_sentences_[i + 1] - first_sentences_[i];
        row.sentences = std::span(sentence_sizes_).subspan(first_sentences_[i], count);
      }
      if (checks_ends_ && !shard_->format->has_documents()) check_sentence_end(row, unit.begin + i);
      deliver(row, visit);
    }
  }
}

// Where no digest can show it, this finds the zeros that a crash or a broken copy leaves.
void RowReader::check_sentence_end(const Row& row, std::uint64_t number) const {
  for (std::size_t track = 0; track < set_.form.tracks.size(); ++track) {
    const IdRun ids = row.tracks[track].ids;
    if (ids.size < 2 || ids[ids.size - 1] != 0 || ids[ids.size - 2] != 0) continue;
    if (set_.form.tracks[track].holds_alignments || readers_[track].info().manifest) continue;
    throw Error(ErrorKind::data,
                fmt::format("sentence {} ends in zeros, not in </s>: the file is damaged, as by a crash or a "
                            "broken copy; make it again",
                            number),
                readers_[track].data_path());
  }
}

void RowReader::read_table(const RowUnit& unit, const Visit& visit) {
  IdTable::Group group = table_->read_group(unit.begin);
  wide_ = std::move(group.ids);
  loaded_[0].restart(0);
  const std::string place = fmt::format("{} (row group {})", set_.files[shard_->first_file].path, unit.begin);
  take_wide_ids(0, 0, place);
  loaded_[0].columns[Column::mask].append(bytes_of(group.mask));
  if (reads_tags_) row_number_ = shard_->numbers->at_group(*table_, unit.begin);
  std::uint64_t start = 0;
  for (const std::uint64_t end : group.ends) {
    deliver_whole(start, end, visit);
    start = end;
  }
}

// A row begins at a leading delimiter or after a trailing one, so the token before the unit is read too.
void RowReader::read_delimited(const RowUnit& unit, const Visit& visit) {
  const std::uint64_t first = unit.begin == 0 ? 0 : unit.begin - 1;
  loaded_[0].restart(first);
  load(readers_[0], 0, first, unit.end - first);
  const bool continues_a_shard = unit.shard != 0 && is_continued(set_.shards[unit.shard - 1]);
  std::uint64_t start = unit.begin == 0 && !continues_a_shard ? 0 : find_row_start(unit.begin);
  row_number_ = 0;
  if (reads_tags_ && set_.form.delimiter && start < unit.end)
    row_number_ = shard_->numbers->at_token(readers_[0], *set_.form.delimiter, start);
  while (start < unit.end) {
    std::uint64_t end = find_row_start(start + 1);
    if (end == UINT64_MAX) end = load_rest_of_row(unit.end);
    deliver_whole(start, end, visit);
    start = end;
  }
}

/// The first token from `from` on at which a row begins, or UINT64_MAX if none does in what is loaded.
std::uint64_t RowReader::find_row_start(std::uint64_t from) const {
  if (!set_.form.delimiter) return UINT64_MAX;
  const Loaded& loaded = loaded_[0];
  const std::uint64_t past_delimiter = stored_delimiter_leads_ ? 0 : 1;
  const std::uint64_t first = std::max(from, past_delimiter) - past_delimiter;
  const IdRun rest = view(0, first, loaded.first_token + loaded.tokens).ids;
  const std::size_t place = rest.visit([&](auto ids) {
    return static_cast<std::size_t>(std::ranges::find(ids, *set_.form.delimiter) - ids.begin());
  });
  return place == rest.size ? UINT64_MAX : first + place + past_delimiter;
}

/// Returns where the row ends. The tokens of later shards are numbered on from this one's.
std::uint64_t RowReader::load_rest_of_row(std::uint64_t searched) {
  const RowShard* shard = shard_;
  std::optional<DatasetReader> later;
  std::uint64_t next = searched;  // within `shard`
  for (std::uint64_t step = kFirstLookAhead;; step = std::min(2 * step, kTokensInRun)) {
    while (next == shard->length && is_continued(*shard)) {
      ++shard;
      later.emplace(shard->prefixes[0]);
      next = 0;
    }
    if (next == shard->length) return searched;
    const std::uint64_t count = std::min(step, shard->length - next);
    load(later ? *later : readers_[0], 0, next, count);
    const std::uint64_t end = find_row_start(searched);
    if (end != UINT64_MAX) return end;
    next += count;
    searched += count;
    checked_row_size(loaded_[0].tokens, shard_->prefixes[0]);
  }
}

void RowReader::deliver_whole(std::uint64_t first_token, std::uint64_t end_token, const Visit& visit) {
  const std::uint32_t size = checked_row_size(end_token - first_token, shard_->prefixes[0]);
  deliver({.tracks = {view(0, first_token, end_token)}, .sentences = {&size, 1}}, visit);
}

void RowReader::open_tags(const RowShard& shard) {
  tag_cursors_.clear();
  for (const std::shared_ptr<const ShardTags>& tags : set_.tags_of(shard)) {
    if (checks_tagged_data_) tags->check_data();
    if (shard.measure == RowShard::Measure::rows) tags->check_rows(shard.length);
    tag_cursors_.emplace_back(*tags);
  }
}

void RowReader::add_tags(Row& row) {
  const auto shard = static_cast<std::size_t>(shard_ - set_.shards.data());
  for (std::size_t track = 0; track < shard_->prefixes.size(); ++track) {
    const TagRun run = tag_cursors_[track].at(row_number_);
    tags_[track] = {shard_->tags[track]->file_name(run.file), run.line, run.metadata,
                    file_among_shards(shard, run.file)};
    row.tracks[track].tag = &tags_[track];
  }
  ++row_number_;
}

// Only rows of one track are ever converted. A delimiter takes its columns along, and a new one gets zeros.
void RowReader::deliver(Row row, const Visit& visit) {
  if (reads_tags_) add_tags(row);
  const RowForm& form = set_.form;
  const bool changes_sides = stored_delimiter_leads_ != form.delimiter_leads;
  if (!form.needs_delimiter && !changes_sides) return visit(row);
  const Row::Track& stored = row.tracks[0];
  const bool has_one = has_delimiter(stored.ids, form.delimiter, stored_delimiter_leads_);
  if (has_one && !changes_sides) return visit(row);

  const std::size_t body_size = stored.ids.size - (has_one ? 1 : 0);
  const std::size_t body_at = has_one && stored_delimiter_leads_ ? 1 : 0;
  const auto join = [&](std::string_view body, std::string_view delimiter, Buffer<char>& out) {
    out.append(form.delimiter_leads ? delimiter : body);
    out.append(form.delimiter_leads ? body : delimiter);
    return out.data();
  };
  reformed_.restart(0);
  Row reformed;
  reformed.tracks[0].tag = stored.tag;
  const std::size_t width = stored.ids.width;
  const std::array delimiter = {form.delimiter.value()};
  const std::string_view body = stored.ids.part(body_at, body_size).bytes();
  reformed.tracks[0].ids = {join(body, bytes_of(delimiter).substr(0, width), reformed_.ids), body_size + 1,
                            width};
  for (const Column column : form.tracks[0].columns) {
    const char* values = stored.columns[column];
    const char own = has_one ? values[stored_delimiter_leads_ ? 0 : body_size] : '\0';
    reformed.tracks[0].columns[column] =
        join({values + body_at, body_size}, {&own, 1}, reformed_.columns[column]);
  }

  std::vector<std::uint32_t>& sizes = reformed_sentences_;
  sizes.assign(row.sentences.begin(), row.sentences.end());
  std::erase(sizes, 0U);
  if (sizes.empty()) sizes.push_back(0);
  std::uint32_t& with_old_delimiter = stored_delimiter_leads_ ? sizes.front() : sizes.back();
  std::uint32_t& with_new_delimiter = form.delimiter_leads ? sizes.front() : sizes.back();
  if (has_one) --with_old_delimiter;
  ++with_new_delimiter;
  reformed.sentences = sizes;
  visit(reformed);
}

}  // namespace lmprep
