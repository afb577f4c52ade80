#include "dataset/mapped/mapped_shard.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "dataset/reader.hpp"

namespace lmprep {
namespace {

enum FoundTable { kFoundSizes, kFoundOffsets, kBeginsWithinDocument };

IntView view_of_ids(std::string_view file, const DatasetInfo& info) {
  const Storage storage = info.shape.storage;
  if (file.size() < storage.ids_at() + info.tokens * size_of(storage.id_type))
    throw Error(ErrorKind::data, "the file has shrunk while it was opened", info.prefix);
  return {.data = file.data() + storage.ids_at(),
          .size = info.tokens,
          .width = static_cast<std::uint8_t>(size_of(storage.id_type)),
          .is_signed = !name_of(storage.id_type).starts_with('u'),
          .bias = static_cast<std::uint8_t>(storage.format->id_bias)};
}

/// The last number below `end` that passes a test which 0 passes, and none after the first that fails.
template <class Test>
std::uint64_t last_where(std::uint64_t end, const Test& passes) {
  std::uint64_t first = 0;
  while (end - first > 1) {
    const std::uint64_t middle = first + (end - first) / 2;
    (passes(middle) ? first : end) = middle;
  }
  return first;
}

}  // namespace

Tables find_documents(const DatasetInfo& flat, std::optional<std::uint32_t> delimiter) {
  if (flat.format().is_table()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} is for export, and cannot be mapped; convert it with 'lmprep select PREFIX --format "
                    "megatron --output NEW'",
                    flat.format().title),
        flat.prefix);
  }
  DatasetReader reader(DatasetFiles::reopen(flat));
  reader.assume_delimiter(delimiter);
  std::vector<std::uint32_t> sizes;
  std::vector<std::uint64_t> offsets;
  for (SentenceCursor cursor(reader); !cursor.done();) {
    sizes.push_back(cursor.next());
    offsets.push_back(cursor.extent().start);
  }
  if (reader.listed_sentences() && flat.record() != nullptr) {
    const std::string suffix(flat.format().flat->ends_suffix);
    const Digest found = digest_file(reader.index_path());
    reader.check_not_replaced();
    check_digest(found, flat.record()->listed_digest(suffix), reader.index_path());
  }
  Tables tables;
  tables.add(std::move(sizes));
  tables.add(std::move(offsets));
  tables.add(std::array{reader.begins_within_document() ? 1U : 0U});
  return tables;
}

MappedShard::MappedShard(DatasetFiles files, Tables found)
    : info_(std::move(files.info)),
      data_(files.data),
      ids_(view_of_ids(data_.bytes(), info_)),
      found_(std::move(found)) {
  tags_.hold();
  for (const auto& [column, file] : files.columns) {
    const os::Mapping& mapping = columns_.emplace(column, file).first->second;
    if (mapping.bytes().size() != ids_.size)
      throw Error(ErrorKind::data, "the file has changed its size while it was opened", file.name());
  }
  if (files.index) {
    map_index(*files.index);
    return;
  }
  const std::span<const std::uint32_t> sizes = found_.get<std::uint32_t>(kFoundSizes);
  sizes_ = {sizes.data(), sizes.size(), 4, true};
  offsets_ = found_.arrays()[kFoundOffsets].data();
  begins_within_document_ = found_.record<std::uint32_t>(kBeginsWithinDocument) != 0;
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

std::uint64_t MappedShard::sentence_at(std::uint64_t token) const {
  return last_where(sentences(), [&](std::uint64_t sentence) { return extent(sentence).start <= token; });
}

std::uint64_t MappedShard::document_of(std::uint64_t sentence) const {
  if (bounds_ == nullptr) return sentence;
  return last_where(documents(), [&](std::uint64_t number) { return document(number).begin <= sentence; });
}

RowTag MappedShard::tag(std::uint64_t document) const {
  tags_.check_rows(documents());
  tags_.check_data(data_.bytes());
  const TagRun run = ShardTags::Cursor(tags_).at(document);
  return {tags_.file_name(run.file), run.line, run.metadata};
}

Extent MappedShard::extent(std::uint64_t sentence) const {
  IndexEntry entry{.sentence = sentence,
                   .size = static_cast<std::uint64_t>(sizes_[sentence]),
                   .offset = load<std::uint64_t>(offsets_ + 8 * sentence)};
  if (sentence + 1 != sentences()) entry.next_offset = load<std::uint64_t>(offsets_ + 8 * (sentence + 1));
  return checked_extent(entry, offset_step_, ids_.size, index_path_);
}

}  // namespace lmprep
