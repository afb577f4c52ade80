#include "dataset/format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/require.hpp"
#include "dataset/formats/formats.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kMostNarrowSymbols = UINT16_MAX + 1;

}  // namespace

std::vector<std::string> Format::suffixes(std::span<const Column> columns) const {
  std::vector<std::string> all;
  if (index != nullptr) all.emplace_back(".idx");
  all.emplace_back(data_suffix);
  for (const Column column : columns) {
    if (!column_suffixes[column].empty()) all.push_back(suffix_of(column));
  }
  if (flat == nullptr) return all;
  for (const SideFile& side : flat->side_files) all.emplace_back(side.suffix);
  return all;
}

std::uint64_t Format::most_symbols() const {
  if (!wide_type) return kMostNarrowSymbols;
  return *wide_type == IdType::uint32 ? UINT32_MAX : INT32_MAX;
}

Storage Format::storage_for(std::uint64_t symbols, Dtype dtype) const {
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

std::optional<ShardName> Format::parse_shard(std::string_view stem) const {
  if (shards == nullptr || shards->parse == nullptr) return std::nullopt;
  return shards->parse(stem);
}

std::span<const Format* const> formats() { return kFormats; }

std::set<std::string> file_suffixes() {
  std::set<std::string> suffixes = {".idx"};
  for (const Format* format : kFormats) suffixes.emplace(format->data_suffix);
  return suffixes;
}

std::vector<std::string> without_second_files(std::vector<std::string> paths) {
  std::set<std::string> second_files;
  for (const Format* format : kFormats) {
    for (const std::string& path : paths) {
      if (!path.ends_with(format->data_suffix)) continue;
      const std::string prefix = path.substr(0, path.size() - format->data_suffix.size());
      for (const std::string& suffix : format->suffixes(kColumns)) {
        if (suffix != format->data_suffix) second_files.insert(prefix + suffix);
      }
    }
  }
  std::erase_if(paths, [&](const std::string& path) { return second_files.contains(path); });
  return paths;
}

bool is_known_suffix(const std::string& suffix) {
  const auto has_it = [&](const Format* format) {
    return std::ranges::count(format->suffixes(), suffix) != 0;
  };
  return std::ranges::any_of(kFormats, has_it);
}

std::vector<std::string> output_format_names() {
  std::vector<std::string> names(std::ranges::count_if(kFormats, &Format::has_documents));
  for (std::size_t format = 0; format < names.size(); ++format)
    names[format] = format_of(static_cast<OutputFormat>(format)).name;
  return names;
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format* format : kFormats) {
    if (!format->has_documents()) names.emplace_back(format->name);
  }
  for (const std::string& name : output_format_names()) names.push_back(name);
  return names;
}

std::set<std::string> column_suffixes() {
  std::set<std::string> suffixes;
  for (const Format* format : kFormats) {
    for (const Column column : kColumns) suffixes.insert(format->suffix_of(column));
  }
  suffixes.erase("");
  return suffixes;
}

const Format* format_named(std::string_view name) {
  for (const Format* format : kFormats) {
    if (format->name == name) return format;
  }
  return nullptr;
}

const Format& format_of(OutputFormat format) {
  for (const Format* known : kFormats) {
    if (known->tokenizing != nullptr && known->tokenizing->format == format) return *known;
  }
  throw Error(ErrorKind::usage, "there is no such output format");
}

const Format& format_of(Layout layout) {
  for (const Format* format : kFormats) {
    if (format->index != nullptr && format->layout == layout) return *format;
  }
  throw Error(ErrorKind::usage, "choose a format with an index: only tokenize writes flat files");
}

Storage indexed_storage(Storage storage) {
  if (storage.format->index != nullptr) return storage;
  return {kMegatronFormat, storage.id_type == IdType::uint32 ? IdType::int32 : storage.id_type};
}

IndexShape recognise_index(const FileHead& index) {
  for (const Format* format : kFormats) {
    if (format->index == nullptr) continue;
    if (const auto shape = format->index->recognise(index)) return *shape;
  }
  throw Error(ErrorKind::data, "not the index of an mmap or a lazy dataset", index.path);
}

}  // namespace lmprep
