#include "dataset/mapped_shard.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"

namespace lmprep {
namespace {

os::File open_index(const std::string& prefix) {
  if (os::exists(prefix + ".idx")) return os::File::open(prefix + ".idx");
  const auto status = os::status(prefix);
  std::string_view cause = "no such dataset";
  if (status) cause = "a dataset is named by its prefix, such as data-bin/train for data-bin/train.idx";
  if (os::exists(prefix + ".bin"))
    cause = "the .bin has no .idx; it is a flat file, which NumPy can map, or a run was interrupted";
  throw Error(ErrorKind::not_found, std::string(cause), prefix);
}

IntView view_of_ids(std::string_view bytes, Format format) {
  const std::size_t width = size_of(format.id_type);
  return {bytes.data(), bytes.size() / width, static_cast<std::uint8_t>(width),
          !name_of(format.id_type).starts_with('u'), static_cast<std::uint8_t>(format.family->id_bias)};
}

}  // namespace

MappedShard::MappedShard(const std::string& prefix) : MappedShard(prefix, open_index(prefix)) {}

MappedShard::MappedShard(const std::string& prefix, const os::File& index)
    : prefix_(prefix),
      index_path_(index.name()),
      index_(index),
      shape_(recognise_index(
          {index_path_, std::string(index_.bytes().substr(0, FileHead::kBytes)), index_.bytes().size()})),
      data_(os::File::open(prefix + ".bin")),
      ids_(view_of_ids(data_.bytes(), shape_.format)),
      sizes_{index_.bytes().data() + shape_.arrays().sizes_at, shape_.sentences,
             static_cast<std::uint8_t>(shape_.size_width()), true} {
  // Publishing removes the old index first, so if that is still there, the .bin is the one that it describes.
  const auto now = os::status(index_path_);
  if (!now || now->identity != index.status().identity)
    throw Error(ErrorKind::data, "the dataset was replaced while it was opened; try again", prefix);

  const bool starts_at_zero = sentences() == 0 ? ids_.size == 0 : stored_offset(0) == 0;
  if (!starts_at_zero || ids_.size * ids_.width != data_.bytes().size()) {
    throw Error(ErrorKind::data, "the .bin and the .idx do not fit each other; 'lmprep verify' tells more",
                prefix);
  }
  if (sentences() != 0) extent(sentences() - 1);  // finds a truncated .bin now, not hours into training
}

std::uint64_t MappedShard::stored_offset(std::uint64_t sentence) const {
  return load<std::uint64_t>(index_.bytes().data() + shape_.arrays().offsets_at + 8 * sentence);
}

SentenceRange MappedShard::document(std::uint64_t number) const {
  if (layout() != Layout::megatron) return {number, number + 1};
  const char* entries = index_.bytes().data() + *shape_.arrays().documents_at + 8 * number;
  const SentenceRange range{load<std::uint64_t>(entries), load<std::uint64_t>(entries + 8)};
  check_document_bound(shape_, number, range.begin, 0, index_path_);
  check_document_bound(shape_, number + 1, range.end, range.begin, index_path_);
  return range;
}

Extent MappedShard::extent(std::uint64_t sentence) const {
  const Extent extent = checked_extent(shape_.format, static_cast<std::uint64_t>(sizes_[sentence]),
                                       stored_offset(sentence), ids_.size, sentence, index_path_);
  const std::uint64_t end = extent.start + extent.size;
  const bool last = sentence + 1 == sentences();
  if (last ? end == ids_.size : end * shape_.format.offset_step() == stored_offset(sentence + 1))
    return extent;
  throw Error(ErrorKind::data,
              fmt::format("sentence {} does not end where {}; 'lmprep verify' tells more", sentence,
                          last ? "the .bin does" : "the next begins"),
              index_path_);
}

}  // namespace lmprep
