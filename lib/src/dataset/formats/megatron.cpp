// Megatron's index is fairseq's mmap index with the documents added. It has the same magic and version, so
// only the size of the file tells the two apart.
#include <fmt/core.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "dataset/formats/formats.hpp"
#include "io/os.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kMegatronBoundsAt = 26;
constexpr std::size_t kMegatronHeaderBytes = 34;

std::string megatron_header(const IndexShape& shape) {
  const std::uint64_t bounds = shape.documents + 1;
  return mmap_header(shape).append(bytes_of(std::array{bounds}));
}

IndexArrays megatron_arrays(const IndexShape& shape) {
  const std::uint64_t offsets_at = kMegatronHeaderBytes + 4 * shape.sentences;
  const std::uint64_t documents_at = offsets_at + 8 * shape.sentences;
  return {.sizes_at = kMegatronHeaderBytes,
          .offsets_at = offsets_at,
          .file_bytes = documents_at + 8 * (shape.documents + 1),
          .documents_at = documents_at};
}

std::optional<IndexShape> recognise_megatron(const FileHead& index) {
  std::optional<IndexShape> shape = read_mmap_header(index);
  if (!shape || index.bytes.size() < kMegatronHeaderBytes) return std::nullopt;
  shape->storage = {kMegatronFormat, shape->storage.id_type};
  shape->documents = load<std::uint64_t>(&index.bytes[kMegatronBoundsAt]) - 1;
  // Larger counts would overflow below.
  if (shape->sentences > index.file_bytes / 12 || shape->documents >= index.file_bytes / 8)
    return std::nullopt;

  const std::uint64_t bytes = megatron_arrays(*shape).file_bytes;
  if (index.file_bytes == bytes) return shape;
  if (index.file_bytes == bytes + shape->sentences)
    throw Error(ErrorKind::data, "lmprep does not implement Megatron's multimodal index", index.path);
  return std::nullopt;
}

std::string megatron_stem(const StemParts& parts) {
  require(!parts.name.empty(), "--output-prefix takes a prefix, such as data/corpus");
  return fmt::format("{}_{}{}_document", parts.name, parts.held_out ? "valid_" : "", parts.key);
}

/// Whether it is `STEM_SPLIT_indexmap_...npy` or `STEM_SPLIT_NUMBER_indexmap_...npy`.
bool is_index_map_of(const std::string& name, const std::set<std::string>& stems) {
  const std::size_t mark = name.rfind("_indexmap_");
  if (mark == std::string::npos || !name.ends_with(".npy")) return false;
  std::string head = name.substr(0, mark);
  head.erase(head.find_last_not_of("_0123456789") + 1);
  const std::size_t split_at = head.rfind('_');
  return split_at != std::string::npos && stems.contains(head.substr(0, split_at));
}

/// Megatron-Core keeps its orders of samples in `PREFIX/cache/GPTDataset_indices` and the like. GPT-NeoX and
/// early releases of Megatron keep them beside the dataset.
std::vector<std::string> find_megatron_caches(const std::string& directory,
                                              const std::set<std::string>& stems) {
  std::vector<std::string> caches;
  for (const std::string& name : os::list(directory)) {
    if (is_index_map_of(name, stems)) caches.push_back(name);
    const std::string folder = join_path(name, "cache");
    if (!stems.contains(name) || !os::is_directory(join_path(directory, folder))) continue;
    for (const std::string& cache : os::list(join_path(directory, folder))) {
      if (cache.ends_with("_indices")) caches.push_back(join_path(folder, cache));
    }
  }
  return caches;
}

constexpr IndexLayout kMegatronIndex = {
    .recognise = recognise_megatron,
    .header = megatron_header,
    .arrays = megatron_arrays,
};

constexpr TokenizeRules kMegatronRules = {
    .format = OutputFormat::megatron,
    .stem = megatron_stem,
    .find_caches = find_megatron_caches,
    .mask_readers = "lmprep's loaders apply it; Megatron ignores the .mask, and trains on every token",
    .frames_texts = true,
    .finds_special_tokens = true,
};

}  // namespace

constinit const Format kMegatronFormat = {
    .name = "megatron",
    .title = "Megatron's format",
    .layout = Layout::megatron,
    .narrow_below = kFairseqNarrowBelow,
    .wide_type = IdType::int32,
    .index = &kMegatronIndex,
    .shards = &kSuffixedShards,
    .tokenizing = &kMegatronRules,
    .column_suffixes = kUsualColumnSuffixes,
};

}  // namespace lmprep
