#include "dataset/mapped/mapped_shard.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/bytes.hpp"
#include "dataset/reader.hpp"

namespace lmprep {
namespace {

IntView view_of_ids(std::string_view file, const DatasetInfo& info) {
  const Storage storage = info.shape.storage;
  if (storage.format->is_table()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} is for export, and cannot be mapped; convert it with 'lmprep select PREFIX --format "
                    "megatron --output NEW'",
                    storage.format->title),
        info.prefix);
  }
  if (file.size() < storage.ids_at() + info.tokens * size_of(storage.id_type))
    throw Error(ErrorKind::data, "the file has shrunk while it was opened", info.prefix);
  return {.data = file.data() + storage.ids_at(),
          .size = info.tokens,
          .width = static_cast<std::uint8_t>(size_of(storage.id_type)),
          .is_signed = !name_of(storage.id_type).starts_with('u'),
          .bias = static_cast<std::uint8_t>(storage.format->id_bias)};
}

}  // namespace

MappedShard::MappedShard(DatasetFiles files, std::optional<std::uint32_t> delimiter)
    : info_(files.info), data_(files.data), ids_(view_of_ids(data_.bytes(), info_)) {
  for (const auto& [column, file] : files.columns) {
    const os::Mapping& mapping = columns_.emplace(column, file).first->second;
    if (mapping.bytes().size() != ids_.size)
      throw Error(ErrorKind::data, "the file has changed its size while it was opened", file.name());
  }
  if (files.index) {
    map_index(*files.index);
  } else {
    find_documents(std::move(files), delimiter);
  }
}

IntView MappedShard::column(Column column) const {
  return {.data = columns_.at(column).bytes().data(), .size = ids_.size, .width = 1};
}

void MappedShard::map_index(const os::File& index) {
  index_path_ = index.name();
  const std::string_view bytes = index_.emplace(index).bytes();
  const IndexShape& shape = info_.shape;
  const IndexArrays arrays = shape.arrays();
  if (bytes.size() != arrays.file_bytes)
    throw Error(ErrorKind::data, "the file has changed its size while it was opened", index_path_);
  sizes_ = {bytes.data() + arrays.sizes_at, shape.sentences, static_cast<std::uint8_t>(shape.size_width()),
            true};
  offsets_ = bytes.data() + arrays.offsets_at;
  if (arrays.documents_at) bounds_ = bytes.data() + *arrays.documents_at;
  offset_step_ = shape.storage.offset_step();

  const bool starts_at_zero = sentences() == 0 ? ids_.size == 0 : load<std::uint64_t>(offsets_) == 0;
  if (!starts_at_zero) {
    throw Error(ErrorKind::data, "the .bin and the .idx do not fit each other; 'lmprep verify' tells more",
                info_.prefix);
  }
  if (sentences() != 0) extent(sentences() - 1);  // finds a truncated .bin now, not hours into training
}

void MappedShard::find_documents(DatasetFiles files, std::optional<std::uint32_t> delimiter) {
  DatasetReader reader(std::move(files));
  reader.assume_delimiter(delimiter);
  for (SentenceCursor cursor(reader); !cursor.done();) {
    found_sizes_.push_back(cursor.next());
    found_offsets_.push_back(cursor.extent().start);
  }
  if (!found_sizes_.empty()) sizes_ = {found_sizes_.data(), found_sizes_.size(), 4, true};
  offsets_ = bytes_of(found_offsets_).data();
  if (reader.listed_sentences() && info_.record() != nullptr) {
    const std::string suffix(info_.format().flat->ends_suffix);
    const Digest found = digest_file(reader.index_path());
    reader.check_not_replaced();
    check_digest(found, info_.record()->listed_digest(suffix), reader.index_path());
  }
  begins_within_document_ = reader.begins_within_document();
}

// An entry that is damaged and still ascends moves a sentence into another document, and only the digest
// shows it.
void MappedShard::check_index_digest() const {
  if (info_.record() == nullptr || index_digest_checked_) return;
  Digester digester;
  digester.add(0, index_->bytes());
  check_digest(digester.finish(), info_.record()->listed_digest(".idx"), index_path_);
  index_digest_checked_ = true;
}

SentenceRange MappedShard::document(std::uint64_t number) const {
  if (bounds_ == nullptr) return {number, number + 1};
  const char* entries = bounds_ + 8 * number;
  const SentenceRange range{load<std::uint64_t>(entries), load<std::uint64_t>(entries + 8)};
  check_document_bound(info_.shape, number, range.begin, 0, index_path_);
  check_document_bound(info_.shape, number + 1, range.end, range.begin, index_path_);
  check_index_digest();
  return range;
}

std::uint64_t MappedShard::document_of(std::uint64_t sentence) const {
  if (bounds_ == nullptr) return sentence;
  std::uint64_t first = 0;
  for (std::uint64_t end = documents(); end - first > 1;) {
    const std::uint64_t middle = first + (end - first) / 2;
    (document(middle).begin <= sentence ? first : end) = middle;
  }
  return first;
}

RowTag MappedShard::tag(std::uint64_t document) const { return {info_.prefix, document + 1}; }

Extent MappedShard::extent(std::uint64_t sentence) const {
  IndexEntry entry{.sentence = sentence,
                   .size = static_cast<std::uint64_t>(sizes_[sentence]),
                   .offset = load<std::uint64_t>(offsets_ + 8 * sentence)};
  if (sentence + 1 != sentences()) entry.next_offset = load<std::uint64_t>(offsets_ + 8 * (sentence + 1));
  return checked_extent(entry, offset_step_, ids_.size, index_path_);
}

}  // namespace lmprep
