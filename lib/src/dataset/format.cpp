#include "dataset/format.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "dataset/families/families.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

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

}  // namespace

bool is_id_type(std::uint64_t code) { return code < kIdTypes.size() && kIdTypes[code].size != 0; }
std::string_view name_of(IdType type) { return kIdTypes[static_cast<std::size_t>(type)].name; }
std::size_t size_of(IdType type) { return kIdTypes[static_cast<std::size_t>(type)].size; }

Format::Format() : Format(kFairseqMmapFamily, IdType::uint32) {}
Format::Format(const Family& family, IdType id_type)
    : family(&family), layout(family.layout), id_type(id_type) {}
Format::Format(Layout layout, IdType id_type) : Format(family_of(layout), id_type) {}
Format Format::for_symbols(Layout layout, std::uint64_t symbols) {
  return family_of(layout).format_for(symbols);
}

std::uint64_t Format::offset_step() const {
  return family->index->offsets_count_tokens ? 1 : size_of(id_type);
}

std::string IndexShape::header() const { return format.family->index->header(*this); }
IndexArrays IndexShape::arrays() const { return format.family->index->arrays(*this); }
std::size_t IndexShape::size_width() const { return format.family->index->size_width; }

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
