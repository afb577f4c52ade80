#include "dataset/reader.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

template <class Stored>
void widen(const char* stored, std::uint32_t bias, std::span<std::uint32_t> ids) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    // A negative id wraps to a huge one.
    const auto id =
        static_cast<std::uint64_t>(static_cast<std::int64_t>(load<Stored>(stored + i * sizeof(Stored)))) -
        bias;
    ids[i] = static_cast<std::uint32_t>(std::min<std::uint64_t>(id, kImpossibleId));
  }
}

IndexShape read_shape(const FileRange& index, const std::string& path) {
  std::string head(std::min<std::uint64_t>(FileHead::kBytes, index.size()), '\0');
  index.read_at(0, head);
  return recognise_index({path, head, index.size()});
}

}  // namespace

void widen_ids(Format format, const char* stored, std::span<std::uint32_t> ids) {
  switch (format.id_type) {
    case IdType::uint8:
      return widen<std::uint8_t>(stored, format.family->id_bias, ids);
    case IdType::int8:
      return widen<std::int8_t>(stored, format.family->id_bias, ids);
    case IdType::uint16:
      return widen<std::uint16_t>(stored, format.family->id_bias, ids);
    case IdType::int16:
      return widen<std::int16_t>(stored, format.family->id_bias, ids);
    case IdType::uint32:
      return widen<std::uint32_t>(stored, format.family->id_bias, ids);
    case IdType::int32:
      return widen<std::int32_t>(stored, format.family->id_bias, ids);
    case IdType::uint64:
    case IdType::int64:
      return widen<std::int64_t>(stored, format.family->id_bias, ids);
  }
}

DatasetReader::DatasetReader(const std::string& index_path, const std::string& data_path)
    : index_path_(index_path),
      data_path_(data_path),
      index_(os::File::open(index_path)),
      data_(os::File::open(data_path)),
      shape_(read_shape(index_, index_path)),
      tokens_(data_.size() / size_of(shape_.format.id_type)) {
  if (data_.size() % size_of(shape_.format.id_type) != 0) {
    throw Error(ErrorKind::data,
                fmt::format("the file is truncated or damaged: {} bytes are no whole number of {} ids",
                            data_.size(), name_of(shape_.format.id_type)),
                data_path);
  }
}

std::vector<std::uint64_t> DatasetReader::read_entries(std::uint64_t array_at, std::uint64_t first,
                                                       std::size_t count) const {
  std::vector<std::uint64_t> entries(count);
  index_.read_at(array_at + 8 * first, writable_bytes_of(entries));
  return entries;
}

std::vector<std::uint32_t> DatasetReader::read_sizes(std::uint64_t first, std::size_t count) const {
  std::vector<std::uint32_t> sizes(count);
  std::vector<char> stored(count * shape_.size_width());
  index_.read_at(shape_.arrays().sizes_at + first * shape_.size_width(), stored);
  widen_ids({Layout::mmap, shape_.size_width() == 8 ? IdType::int64 : IdType::int32}, stored.data(), sizes);
  const auto wrong = std::ranges::find_if(sizes, [](std::uint32_t size) { return size > kLongestSentence; });
  if (wrong == sizes.end()) return sizes;
  throw Error(ErrorKind::data,
              fmt::format("the index is damaged: sentence {} has a negative or impossible size",
                          first + static_cast<std::uint64_t>(wrong - sizes.begin())),
              index_path_);
}

std::vector<Extent> DatasetReader::read_extents(std::uint64_t first, std::size_t count) const {
  const std::vector<std::uint32_t> sizes = read_sizes(first, count);
  const std::vector<std::uint64_t> offsets = read_entries(shape_.arrays().offsets_at, first, count);
  std::vector<Extent> extents(count);
  for (std::size_t i = 0; i < count; ++i) {
    extents[i] = checked_extent(shape_.format, sizes[i], offsets[i], tokens_, first + i, index_path_);
  }
  return extents;
}

std::vector<std::uint64_t> DatasetReader::read_document_bounds(std::uint64_t first, std::size_t count) const {
  std::vector<std::uint64_t> bounds = read_entries(*shape_.arrays().documents_at, first, count + 1);
  for (std::size_t i = 0; i <= count; ++i)
    check_document_bound(shape_, first + i, bounds[i], i == 0 ? 0 : bounds[i - 1], index_path_);
  return bounds;
}

void DatasetReader::read_ids(std::uint64_t first, std::size_t count, Buffer<std::uint32_t>& ids) const {
  const std::size_t width = size_of(shape_.format.id_type);
  std::array<char, 64 * kKiB> stored;
  ids.resize(count);
  for (std::size_t done = 0; done < count;) {
    const std::size_t piece = std::min(count - done, stored.size() / width);
    data_.read_at((first + done) * width, std::span(stored).first(piece * width));
    widen_ids(shape_.format, stored.data(), std::span(ids).subspan(done, piece));
    done += piece;
  }
}

std::uint32_t SentenceCursor::next() {
  if (used_ == extents_.size()) {
    extents_ = reader_.read_extents(extents_read_,
                                    std::min<std::uint64_t>(16384, reader_.sentences() - extents_read_));
    extents_read_ += extents_.size();
    used_ = 0;
  }
  return extents_.at(used_++).size;
}

std::span<const std::uint32_t> SentenceCursor::ids() {
  const Extent extent = this->extent();
  if (extent.start < ids_start_ || extent.start + extent.size > ids_start_ + ids_.size()) {
    ids_start_ = extent.start;
    const std::uint64_t ahead = std::min<std::uint64_t>(65536, reader_.tokens() - extent.start);
    reader_.read_ids(extent.start, std::max<std::uint64_t>(extent.size, ahead), ids_);
  }
  return std::span(ids_).subspan(extent.start - ids_start_, extent.size);
}

}  // namespace lmprep
