#include "dataset/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kIdsReadAhead = 65536;
constexpr std::uint64_t kExtentsReadAhead = 16384;

}  // namespace

DatasetReader::DatasetReader(DatasetFiles files)
    : info_(std::move(files.info)),
      data_path_(files.data.name()),
      data_(std::move(files.data)),
      delimiter_(info_.delimiter()) {
  for (auto& [column, file] : files.columns) columns_.emplace(column, std::move(file));
  if (files.index) {
    index_path_ = files.index->name();
    index_.emplace(std::move(*files.index));
    arrays_ = shape().arrays();
    return;
  }
  if (files.ends) {
    index_path_ = files.ends->name();
    ends_.emplace(std::move(*files.ends));
  }
  const FlatLayout& layout = *info_.format().flat;
  if (layout.parse_ends != nullptr && info_.has(Column::mask)) {
    index_path_ = info_.prefix + std::string(layout.ends_suffix);
    parsed_ends_ = layout.parse_ends(index_path_);
  }
  if (info_.format().is_table()) open_table();
  const bool is_cut_short = ends_ && ends_->size() % 8 != 0;
  if (is_cut_short || (listed_sentences() == 0U && tokens() != 0))
    throw Error(ErrorKind::data, "the list of documents is truncated", index_path_);
}

void DatasetReader::open_table() {
  index_path_ = data_path_;
  table_ = info_.format().flat->open_table(data_path_);
  check_not_replaced();
  info_.tokens = info_.manifest ? info_.manifest->tokens : table_->count_tokens();
  if (table_->has_mask()) info_.columns = {Column::mask};
}

void DatasetReader::check_not_replaced() const {
  if (index_) return lmprep::check_not_replaced(index_path_, index_->identity());
  lmprep::check_not_replaced(data_path_, data_.identity());
}

std::vector<std::uint64_t> DatasetReader::read_entries(std::uint64_t array_at, std::uint64_t first,
                                                       std::size_t count) const {
  std::vector<std::uint64_t> entries(count);
  index_.value().read_at(array_at + 8 * first, writable_bytes_of(entries));
  return entries;
}

std::vector<std::uint32_t> DatasetReader::read_sizes(std::uint64_t first, std::size_t count) const {
  std::vector<std::uint32_t> sizes(count);
  std::vector<char> stored(count * shape().size_width());
  index_.value().read_at(arrays_.sizes_at + first * shape().size_width(), stored);
  widen_ids(shape().size_width() == 8 ? IdType::int64 : IdType::int32, 0, stored.data(), sizes);
  const auto wrong = std::ranges::find_if(sizes, [](std::uint32_t size) { return size > kLongestSentence; });
  if (wrong == sizes.end()) return sizes;
  throw Error(ErrorKind::data,
              fmt::format("the index is damaged: sentence {} has a negative or impossible size",
                          first + static_cast<std::uint64_t>(wrong - sizes.begin())),
              index_path_);
}

std::vector<Extent> DatasetReader::read_extents(std::uint64_t first, std::size_t count) const {
  const std::vector<std::uint32_t> sizes = read_sizes(first, count);
  const std::size_t with_next = std::min<std::uint64_t>(count + 1, sentences() - first);
  const std::vector<std::uint64_t> offsets = read_entries(arrays_.offsets_at, first, with_next);
  const std::uint64_t step = shape().storage.offset_step();
  std::vector<Extent> extents(count);
  for (std::size_t i = 0; i < count; ++i) {
    IndexEntry entry{.sentence = first + i, .size = sizes[i], .offset = offsets[i]};
    if (i + 1 < with_next) entry.next_offset = offsets[i + 1];
    extents[i] = checked_extent(entry, step, tokens(), index_path_);
  }
  return extents;
}

std::vector<std::uint64_t> DatasetReader::read_document_bounds(std::uint64_t first, std::size_t count) const {
  std::vector<std::uint64_t> bounds = read_entries(arrays_.documents_at.value(), first, count + 1);
  for (std::size_t i = 0; i <= count; ++i)
    check_document_bound(shape(), first + i, bounds[i], i == 0 ? 0 : bounds[i - 1], index_path_);
  return bounds;
}

void DatasetReader::read_ids(std::uint64_t first, std::size_t count, Buffer<std::uint32_t>& ids) const {
  ids.resize(count);
  if (table_) return table_->read_ids(first, ids);
  const Storage storage = shape().storage;
  const std::size_t width = size_of(storage.id_type);
  std::array<char, 64 * kKiB> stored;
  for (std::size_t done = 0; done < count;) {
    const std::size_t piece = std::min(count - done, stored.size() / width);
    data_.read_at(storage.ids_at() + (first + done) * width, std::span(stored).first(piece * width));
    widen_ids(storage.id_type, storage.format->id_bias, stored.data(), std::span(ids).subspan(done, piece));
    done += piece;
  }
}

void DatasetReader::read_column(Column column, std::uint64_t first, std::span<std::uint8_t> out) const {
  if (table_) return table_->read_mask(first, out);
  columns_.at(column).read_at(first, writable_bytes_of(out));
}

void DatasetReader::assume_delimiter(std::optional<std::uint32_t> delimiter) {
  if (info_.tokenizer() == nullptr) delimiter_ = delimiter;
}

std::optional<std::uint64_t> DatasetReader::listed_sentences() const {
  if (index_) return sentences();
  if (ends_) return ends_->size() / 8;
  if (parsed_ends_) return parsed_ends_->size();
  if (table_) return table_->count_documents();
  return std::nullopt;
}

std::uint64_t DatasetReader::listed_start(std::uint64_t sentence) const {
  if (sentence == 0) return 0;
  if (parsed_ends_) return parsed_ends_->at(sentence - 1);
  std::array<std::uint64_t, 1> end = {};
  ends_.value().read_at(8 * (sentence - 1), writable_bytes_of(end));
  return end[0];
}

std::vector<Extent> DatasetReader::read_listed_extents(std::uint64_t sentence, std::uint64_t start) const {
  const std::uint64_t count = listed_sentences().value();
  std::vector<std::uint64_t> ends;
  if (table_) {
    ends = table_->read_ends(sentence);
  } else if (parsed_ends_) {
    const auto some =
        std::span(*parsed_ends_).subspan(sentence, std::min(kExtentsReadAhead, count - sentence));
    ends.assign(some.begin(), some.end());
  } else {
    ends.resize(std::min(kExtentsReadAhead, count - sentence));
    ends_->read_at(8 * sentence, writable_bytes_of(ends));
  }
  std::vector<Extent> extents;
  for (const std::uint64_t end : ends) {
    const std::uint64_t document = sentence + extents.size();
    const std::uint64_t least = document + 1 == count ? tokens() : start;
    if (end < least || end > std::min(tokens(), start + kLongestSentence)) {
      throw Error(
          ErrorKind::data,
          fmt::format("the list of documents is truncated or damaged: document {} ends at token {}, but the "
                      "ends must ascend to the {} tokens",
                      document, end, tokens()),
          index_path_);
    }
    extents.push_back({start, static_cast<std::uint32_t>(end - start)});
    start = end;
  }
  return extents;
}

std::vector<Extent> DatasetReader::find_extents(std::uint64_t sentence, std::uint64_t start) const {
  if (listed_sentences()) return read_listed_extents(sentence, start);
  const std::uint64_t limit = std::min(tokens(), start + kLongestSentence);
  const std::uint64_t past_delimiter = info_.format().delimiter_leads() ? 0 : 1;
  std::vector<Extent> extents;
  const auto close_at = [&](std::uint64_t end) {
    if (end != start) extents.push_back({start, static_cast<std::uint32_t>(end - start)});
    start = end;
  };
  Buffer<std::uint32_t> ids;
  for (std::uint64_t at = start; delimiter_ && extents.empty() && at < limit; at += ids.size()) {
    read_ids(at, std::min(kIdsReadAhead, limit - at), ids);
    const std::uint32_t* const first = ids.data();
    const std::uint32_t* const last = first + ids.size();
    for (const auto* id = std::find(first, last, *delimiter_); id != last;
         id = std::find(id + 1, last, *delimiter_))
      close_at(at + static_cast<std::uint64_t>(id - first) + past_delimiter);
  }
  if (extents.empty()) close_at(limit);
  return extents;
}

bool DatasetReader::begins_within_document() const {
  if (info_.format().cut() != Cut::anywhere || !info_.format().delimiter_leads()) return false;
  if (!delimiter_ || tokens() == 0) return false;
  Buffer<std::uint32_t> first;
  read_ids(0, 1, first);
  return first[0] != *delimiter_;
}

SentenceCursor::SentenceCursor(const DatasetReader& reader, std::uint64_t first) : reader_(reader) {
  if (reader.index()) {
    extents_read_ = first;
    return;
  }
  for (std::uint64_t skipped = 0; skipped < first; ++skipped) next();
}

bool SentenceCursor::done() const {
  if (used_ != extents_.size()) return false;
  const std::optional<std::uint64_t> listed = reader_.listed_sentences();
  return listed ? extents_read_ == *listed : tokens_read() == reader_.tokens();
}

std::uint32_t SentenceCursor::next() {
  if (used_ == extents_.size()) {
    if (reader_.index()) {
      const std::uint64_t count = std::min(kExtentsReadAhead, reader_.sentences() - extents_read_);
      extents_ = reader_.read_extents(extents_read_, count);
    } else {
      extents_ = reader_.find_extents(extents_read_, tokens_read());
    }
    extents_read_ += extents_.size();
    used_ = 0;
  }
  return extents_.at(used_++).size;
}

std::span<const std::uint8_t> SentenceCursor::column(Column column) {
  values_.resize(extent().size);
  reader_.read_column(column, extent().start, values_);
  return values_;
}

std::span<const std::uint32_t> SentenceCursor::last_ids(std::uint32_t count) {
  const std::uint64_t size = std::min(count, extent().size);
  const std::uint64_t start = extent().end() - size;
  if (start < ids_start_ || start + size > ids_start_ + ids_.size()) {
    ids_start_ = start;
    const std::uint64_t ahead = std::min(kIdsReadAhead, reader_.tokens() - start);
    reader_.read_ids(start, std::max(size, ahead), ids_);
  }
  return std::span(ids_).subspan(start - ids_start_, size);
}

}  // namespace lmprep
