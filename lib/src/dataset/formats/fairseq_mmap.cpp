// fairseq's default: a header, each sentence's size, and each sentence's offset in bytes.
#include <array>
#include <string_view>

#include "base/bytes.hpp"
#include "dataset/formats/formats.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kMmapMagic("MMIDIDX\0\0", 9);
constexpr std::size_t kMmapCodeAt = 17;
constexpr std::size_t kMmapSentencesAt = 18;
constexpr std::size_t kMmapHeaderBytes = 26;

IndexArrays mmap_arrays(const IndexShape& shape) {
  const std::uint64_t offsets_at = kMmapHeaderBytes + 4 * shape.sentences;
  return {
      .sizes_at = kMmapHeaderBytes, .offsets_at = offsets_at, .file_bytes = offsets_at + 8 * shape.sentences};
}

std::optional<IndexShape> recognise_mmap(const FileHead& index) {
  const std::optional<IndexShape> shape = read_mmap_header(index);
  if (shape) check_index_length(index, *shape);
  return shape;
}

constexpr IndexLayout kMmapIndex = {
    .recognise = recognise_mmap, .header = mmap_header, .arrays = mmap_arrays};

}  // namespace

std::string mmap_header(const IndexShape& shape) {
  const std::uint64_t version = 1;
  std::string header(kMmapMagic);
  header += bytes_of(std::array{version});
  header += static_cast<char>(shape.storage.id_type);
  header += bytes_of(std::array{shape.sentences});
  return header;
}

std::optional<IndexShape> read_mmap_header(const FileHead& index) {
  if (!index.bytes.starts_with(kMmapMagic)) return std::nullopt;
  check_header_length(index, kMmapHeaderBytes);
  const IdType type = id_type_of_code(load<std::uint8_t>(&index.bytes[kMmapCodeAt]), index);
  const IndexShape shape{{kFairseqMmapFormat, type}, load<std::uint64_t>(&index.bytes[kMmapSentencesAt])};
  check_header(index, shape);
  return shape;
}

constinit const Format kFairseqMmapFormat = {
    .name = "mmap",
    .title = "fairseq's mmap format",
    .layout = Layout::mmap,
    .narrow_below = kFairseqNarrowBelow,
    .wide_type = IdType::uint32,
    .index = &kMmapIndex,
    .shards = &kSplitShards,
    .column_suffixes = kUsualColumnSuffixes,
};

}  // namespace lmprep
