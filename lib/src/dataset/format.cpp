#include "dataset/format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMmapMagic = "MMIDIDX\0\0"sv;
constexpr std::string_view kLazyMagic = "TNTIDX\0\0"sv;
constexpr std::size_t kMmapHeaderBytes = 26;
constexpr std::size_t kMegatronHeaderBytes = 34;

struct IdTypeTraits {
  std::string_view name;
  std::size_t size = 0;
};

/// By code. 6 and 7 are floating-point types, which hold no ids.
constexpr std::array<IdTypeTraits, 11> kIdTypes = {{{},
                                                    {"uint8", 1},
                                                    {"int8", 1},
                                                    {"int16", 2},
                                                    {"int32", 4},
                                                    {"int64", 8},
                                                    {},
                                                    {},
                                                    {"uint16", 2},
                                                    {"uint32", 4},
                                                    {"uint64", 8}}};

void append_u64(std::string& out, std::uint64_t value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::string_view name_of(Layout layout) {
  return std::array{"mmap", "lazy", "megatron"}[static_cast<std::size_t>(layout)];
}

std::string_view name_of(IdType type) { return kIdTypes[static_cast<std::size_t>(type)].name; }
std::size_t size_of(IdType type) { return kIdTypes[static_cast<std::size_t>(type)].size; }

Format Format::for_symbols(Layout layout, std::uint64_t symbols) {
  if (layout == Layout::lazy) return {layout, IdType::int32};
  if (symbols < 65500) return {layout, IdType::uint16};  // both switch at 65,500, not 65,536
  return {layout, layout == Layout::megatron ? IdType::int32 : IdType::uint32};
}

std::uint64_t IndexShape::sizes_at() const {
  if (format.layout == Layout::lazy) return kHeaderBytes + 16 * (sentences + 1);
  return format.layout == Layout::megatron ? kMegatronHeaderBytes : kMmapHeaderBytes;
}

std::uint64_t IndexShape::offsets_at() const {
  return format.layout == Layout::lazy ? kHeaderBytes + 8 * (sentences + 1) : sizes_at() + 4 * sentences;
}

std::uint64_t IndexShape::file_bytes() const {
  if (format.layout == Layout::megatron) return documents_at() + 8 * (documents + 1);
  return std::max(sizes_at(), offsets_at()) + 8 * sentences;
}

std::string IndexShape::header() const {
  std::string out(format.layout == Layout::lazy ? kLazyMagic : kMmapMagic);
  append_u64(out, 1);
  if (format.layout == Layout::lazy) {
    append_u64(out, static_cast<std::uint64_t>(format.id_type));
    append_u64(out, size_of(format.id_type));
    append_u64(out, sentences);
  } else {
    out += static_cast<char>(format.id_type);
  }
  append_u64(out, sentences);
  if (format.layout == Layout::megatron) append_u64(out, documents + 1);
  return out;
}

IndexShape IndexShape::parse(std::string_view head, std::uint64_t file_bytes, const std::string& path) {
  const auto refuse = [&](std::string cause) { return Error(ErrorKind::data, std::move(cause), path); };
  const bool lazy = head.starts_with(kLazyMagic);
  if (!lazy && !head.starts_with(kMmapMagic)) throw refuse("not the index of an mmap or a lazy dataset");
  if (head.size() < (lazy ? kHeaderBytes : kMmapHeaderBytes))
    throw refuse("the index is truncated within its header");

  const std::uint64_t code = lazy ? load<std::uint64_t>(&head[16]) : load<std::uint8_t>(&head[17]);
  if (code >= kIdTypes.size() || kIdTypes[code].size == 0)
    throw refuse(fmt::format("the dtype code {} is not an integer type", code));
  const IndexShape shape{{lazy ? Layout::lazy : Layout::mmap, static_cast<IdType>(code)},
                         load<std::uint64_t>(&head[lazy ? 32 : 18])};
  if (!head.starts_with(shape.header()))
    throw refuse("the index's header has an unknown version or contradicts itself");
  if (!lazy && head.size() >= kMegatronHeaderBytes && shape.sentences <= file_bytes / 12) {
    const IndexShape megatron{{Layout::megatron, shape.format.id_type},
                              shape.sentences,
                              load<std::uint64_t>(&head[kMmapHeaderBytes]) - 1};
    if (megatron.documents < file_bytes / 8 && megatron.file_bytes() == file_bytes) return megatron;
    if (megatron.documents < file_bytes / 8 && megatron.file_bytes() + shape.sentences == file_bytes)
      throw refuse("lmprep does not implement Megatron's multimodal index");
  }
  // The first test keeps the second from overflowing.
  if (shape.sentences > file_bytes / 12 || shape.file_bytes() != file_bytes) {
    throw refuse(fmt::format("the index is truncated or damaged: {} bytes do not fit its {} sentences",
                             file_bytes, shape.sentences));
  }
  return shape;
}

void check_document_bound(const IndexShape& shape, std::uint64_t entry, std::uint64_t value,
                          std::uint64_t previous, const std::string& path) {
  const std::uint64_t least = entry == shape.documents ? shape.sentences : previous;
  if (value >= least && value <= (entry == 0 ? 0 : shape.sentences)) return;
  throw Error(
      ErrorKind::data,
      fmt::format("the document index is damaged: entry {} is {}, but the entries must ascend from 0 to "
                  "the {} sequences",
                  entry, static_cast<std::int64_t>(value), shape.sentences),
      path);
}

Extent checked_extent(Format format, std::uint64_t size, std::uint64_t offset, std::uint64_t tokens,
                      std::uint64_t sentence, const std::string& path) {
  const std::uint64_t step = format.offset_step();
  const std::uint64_t start = offset >> std::countr_zero(step);
  if (size <= kLongestSentence && start * step == offset && start <= tokens && size <= tokens - start) {
    return {start, static_cast<std::uint32_t>(size)};
  }
  throw Error(
      ErrorKind::data,
      fmt::format(
          "sentence {} (size {}, offset {}) lies outside the .bin's {} tokens; 'lmprep verify' tells more",
          sentence, static_cast<std::int64_t>(size), static_cast<std::int64_t>(offset), tokens),
      path);
}

}  // namespace lmprep
