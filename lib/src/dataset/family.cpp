#include "dataset/family.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/require.hpp"
#include "dataset/families/families.hpp"

namespace lmprep {
namespace {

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
  if (symbols < byte_below) return {*this, IdType::uint8};
  if (symbols < narrow_below) return {*this, IdType::uint16};
  require(wide_type.has_value(),
          fmt::format("{} holds 16-bit ids, but the tokenizer has {} tokens; choose another --format", title,
                      symbols));
  return {*this, *wide_type};
}

std::optional<ShardName> Family::parse_shard(std::string_view stem) const {
  if (shards == nullptr || shards->parse == nullptr) return std::nullopt;
  return shards->parse(stem);
}

std::span<const Family* const> families() { return kFamilies; }

std::set<std::string> file_suffixes() {
  std::set<std::string> suffixes = {".idx"};
  for (const Family* family : kFamilies) suffixes.emplace(family->data_suffix);
  return suffixes;
}

std::vector<std::string> without_second_files(std::vector<std::string> paths) {
  std::set<std::string> second_files;
  for (const Family* family : kFamilies) {
    for (const std::string& path : paths) {
      if (!path.ends_with(family->data_suffix)) continue;
      const std::string prefix = path.substr(0, path.size() - family->data_suffix.size());
      if (family->index != nullptr) second_files.insert(prefix + ".idx");
      for (const Column column : kColumns) {
        if (!family->suffix_of(column).empty()) second_files.insert(prefix + family->suffix_of(column));
      }
      if (family->flat == nullptr) continue;
      for (const SideFile& side : family->flat->side_files)
        second_files.insert(prefix + std::string(side.suffix));
    }
  }
  std::erase_if(paths, [&](const std::string& path) { return second_files.contains(path); });
  return paths;
}

bool is_known_suffix(const std::string& suffix) {
  const auto has_side_file = [&](const Family* family) {
    return family->flat != nullptr &&
           std::ranges::count(family->flat->side_files, suffix, &SideFile::suffix) != 0;
  };
  return file_suffixes().contains(suffix) || std::ranges::any_of(kFamilies, has_side_file);
}

std::vector<std::string> output_format_names() {
  std::vector<std::string> names(std::ranges::count_if(kFamilies, &Family::has_documents));
  for (std::size_t format = 0; format < names.size(); ++format)
    names[format] = family_of(static_cast<OutputFormat>(format)).name;
  return names;
}

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  for (const Family* family : kFamilies) {
    if (!family->has_documents()) names.emplace_back(family->name);
  }
  for (const std::string& name : output_format_names()) names.push_back(name);
  return names;
}

std::set<std::string> column_suffixes() {
  std::set<std::string> suffixes;
  for (const Family* family : kFamilies) {
    for (const Column column : kColumns) suffixes.insert(family->suffix_of(column));
  }
  suffixes.erase("");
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
  return {kMegatronFamily, format.id_type == IdType::uint32 ? IdType::int32 : format.id_type};
}

IndexShape recognise_index(const FileHead& index) {
  for (const Family* family : kFamilies) {
    if (family->index == nullptr) continue;
    if (const auto shape = family->index->recognise(index)) return *shape;
  }
  throw Error(ErrorKind::data, "not the index of an mmap or a lazy dataset", index.path);
}

}  // namespace lmprep
