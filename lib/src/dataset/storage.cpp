#include "dataset/storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.hpp"
#include "dataset/formats/formats.hpp"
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

template <class Stored>
void widen(const char* stored, std::uint32_t bias, std::span<std::uint32_t> ids) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto value = load<Stored>(stored + i * sizeof(Stored));
    if constexpr (sizeof(Stored) == 2) {  // the common case, in a form that the compiler vectorizes
      const std::int32_t id = value - static_cast<std::int32_t>(bias);
      ids[i] = id < 0 ? kImpossibleId : static_cast<std::uint32_t>(id);
    } else {
      // A negative id wraps to a huge one.
      const auto id = static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) - bias;
      ids[i] = static_cast<std::uint32_t>(std::min<std::uint64_t>(id, kImpossibleId));
    }
  }
}

}  // namespace

void widen_ids(IdType type, std::uint32_t bias, const char* stored, std::span<std::uint32_t> ids) {
  switch (type) {
    case IdType::uint8:
      return widen<std::uint8_t>(stored, bias, ids);
    case IdType::int8:
      return widen<std::int8_t>(stored, bias, ids);
    case IdType::uint16:
      return widen<std::uint16_t>(stored, bias, ids);
    case IdType::int16:
      return widen<std::int16_t>(stored, bias, ids);
    case IdType::uint32:
      return widen<std::uint32_t>(stored, bias, ids);
    case IdType::int32:
      return widen<std::int32_t>(stored, bias, ids);
    case IdType::uint64:
    case IdType::int64:
      return widen<std::int64_t>(stored, bias, ids);
  }
}

bool is_id_type(std::uint64_t code) { return code < kIdTypes.size() && kIdTypes[code].size != 0; }
std::string_view name_of(IdType type) { return kIdTypes[static_cast<std::size_t>(type)].name; }
std::size_t size_of(IdType type) { return kIdTypes[static_cast<std::size_t>(type)].size; }

Storage::Storage() : Storage(kFairseqMmapFormat, IdType::uint32) {}
Storage::Storage(const Format& format, IdType id_type) : format(&format), id_type(id_type) {}
Storage::Storage(Layout layout, IdType id_type) : Storage(format_of(layout), id_type) {}
std::uint64_t Storage::ids_at() const { return format->flat != nullptr ? format->flat->header_bytes : 0; }

std::uint64_t Storage::offset_step() const {
  return format->index->offsets_count_tokens ? 1 : size_of(id_type);
}

std::string IndexShape::header() const { return storage.format->index->header(*this); }
IndexArrays IndexShape::arrays() const { return storage.format->index->arrays(*this); }
std::size_t IndexShape::size_width() const { return storage.format->index->size_width; }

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

Extent checked_extent(const IndexEntry& entry, std::uint64_t step, std::uint64_t tokens,
                      const std::string& path) {
  const auto refuse = [&](std::string_view fault) {
    return Error(ErrorKind::data,
                 fmt::format("sentence {} {}; 'lmprep verify' tells more", entry.sentence, fault), path);
  };
  const std::uint64_t start = entry.offset >> std::countr_zero(step);
  const bool starts_inside = start * step == entry.offset && start <= tokens;
  if (!starts_inside || entry.size > std::min(kLongestSentence, tokens - start)) {
    throw refuse(fmt::format("(size {}, offset {}) lies outside the .bin's {} tokens",
                             static_cast<std::int64_t>(entry.size), static_cast<std::int64_t>(entry.offset),
                             tokens));
  }
  if (entry.sentence == 0 && start != 0) throw refuse("does not begin where the .bin does");
  const Extent extent{start, static_cast<std::uint32_t>(entry.size)};
  if (entry.next_offset && extent.end() * step != *entry.next_offset)
    throw refuse("does not end where the next begins");
  if (!entry.next_offset && extent.end() != tokens) throw refuse("does not end where the .bin does");
  return extent;
}

}  // namespace lmprep
