// fairseq's lazy and cached format. It comes from Lua's Torch, and so stores each id plus 1 and describes
// each sentence as a tensor of one dimension.
#include <array>
#include <string_view>

#include "base/bytes.hpp"
#include "dataset/formats/formats.hpp"

namespace lmprep {
namespace {

constexpr std::string_view kLazyMagic("TNTIDX\0\0", 8);
constexpr std::size_t kLazyCodeAt = 16;
constexpr std::size_t kLazySentencesAt = 32;
constexpr std::size_t kLazyHeaderBytes = 48;

std::string lazy_header(const IndexShape& shape) {
  const std::uint64_t version = 1;
  const auto code = static_cast<std::uint64_t>(shape.storage.id_type);
  const std::uint64_t width = size_of(shape.storage.id_type);
  std::string header(kLazyMagic);
  header += bytes_of(std::array{version, code, width, shape.sentences, shape.sentences});
  return header;
}

IndexArrays lazy_arrays(const IndexShape& shape) {
  const std::uint64_t offsets_at = kLazyHeaderBytes + 8 * (shape.sentences + 1);
  const std::uint64_t sizes_at = offsets_at + 8 * (shape.sentences + 1);
  return {.sizes_at = sizes_at,
          .offsets_at = offsets_at,
          .file_bytes = sizes_at + 8 * shape.sentences,
          .end_offset_at = offsets_at + 8 * shape.sentences,
          .numbers_at = kLazyHeaderBytes};
}

std::optional<IndexShape> recognise_lazy(const FileHead& index) {
  if (!index.bytes.starts_with(kLazyMagic)) return std::nullopt;
  check_header_length(index, kLazyHeaderBytes);
  const IdType type = id_type_of_code(load<std::uint64_t>(&index.bytes[kLazyCodeAt]), index);
  const IndexShape shape{{kFairseqLazyFormat, type}, load<std::uint64_t>(&index.bytes[kLazySentencesAt])};
  check_header(index, shape);
  check_index_length(index, shape);
  return shape;
}

constexpr IndexLayout kLazyIndex = {
    .size_width = 8,
    .offsets_count_tokens = true,
    .recognise = recognise_lazy,
    .header = lazy_header,
    .arrays = lazy_arrays,
};

}  // namespace

constinit const Format kFairseqLazyFormat = {
    .name = "lazy",
    .title = "fairseq's lazy format",
    .layout = Layout::lazy,
    .wide_type = IdType::int32,
    .id_bias = 1,
    .index = &kLazyIndex,
    .shards = &kSplitShards,
    .column_suffixes = kUsualColumnSuffixes,
};

}  // namespace lmprep
