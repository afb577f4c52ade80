#include "dataset/family.hpp"

#include <fmt/core.h>

#include <array>

#include "base/require.hpp"
#include "dataset/families/families.hpp"

namespace lmprep {
namespace {

// Megatron's index begins as fairseq's does, and nanoGPT's files have no mark at all.
constexpr std::array kFamilies = {
    &kMegatronFamily,     //
    &kFairseqMmapFamily,  //
    &kFairseqLazyFamily,  //
    &kLlmcFamily,         //
    &kNanogptFamily,      //
};

constexpr std::uint64_t kMostNarrowSymbols = UINT16_MAX + 1;

}  // namespace

std::uint64_t Family::most_symbols() const {
  if (!wide_type) return kMostNarrowSymbols;
  return *wide_type == IdType::uint32 ? UINT32_MAX : INT32_MAX;
}

Format Family::format_for(std::uint64_t symbols, Dtype dtype) const {
  if (dtype == Dtype::uint16) {
    require(narrow_below != 0, fmt::format("{} has no 16-bit ids", title));
    require(
        symbols <= kMostNarrowSymbols,
        fmt::format("16-bit ids hold 65,536 tokens, but the tokenizer has {}; leave out --dtype", symbols));
    return {*this, IdType::uint16};
  }
  if (dtype == Dtype::int32) {
    require(wide_type.has_value(), fmt::format("{} holds only 16-bit ids; leave out --dtype", title));
    return {*this, *wide_type};
  }
  if (symbols < narrow_below) return {*this, IdType::uint16};
  require(wide_type.has_value(),
          fmt::format("{} holds 16-bit ids, but the tokenizer has {} tokens; choose another --format", title,
                      symbols));
  return {*this, *wide_type};
}

std::span<const Family* const> families() { return kFamilies; }

std::set<std::string> file_suffixes() {
  std::set<std::string> suffixes = {".idx"};
  for (const Family* family : kFamilies) suffixes.emplace(family->data_suffix);
  return suffixes;
}

const Family* family_named(std::string_view name) {
  for (const Family* family : kFamilies) {
    if (family->name == name) return family;
  }
  return nullptr;
}

const Family& family_of(OutputFormat format) {
  for (const Family* family : kFamilies) {
    if (family->tokenizing != nullptr && family->tokenizing->format == format) return *family;
  }
  throw Error(ErrorKind::usage, "there is no such output format");
}

const Family& family_of(Layout layout) {
  for (const Family* family : kFamilies) {
    if (family->index != nullptr && family->layout == layout) return *family;
  }
  throw Error(ErrorKind::usage, "choose a layout with an index: only tokenize writes flat files");
}

Format indexed_format(Format format) {
  if (format.family->index != nullptr) return format;
  const bool narrow = format.id_type == IdType::uint16;
  return {kMegatronFamily, narrow ? IdType::uint16 : IdType::int32};
}

IndexShape recognise_index(const FileHead& index) {
  for (const Family* family : kFamilies) {
    if (family->index == nullptr) continue;
    if (const auto shape = family->index->recognise(index)) return *shape;
  }
  throw Error(ErrorKind::data, "not the index of an mmap or a lazy dataset", index.path);
}

}  // namespace lmprep
