#include "dataset/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dataset/names.hpp"
#include "io/path.hpp"

namespace lmprep {
namespace {

FileHead head_of(const os::File& file) {
  FileHead head{file.name(), "", file.status().size};
  head.bytes.resize(std::min<std::uint64_t>(FileHead::kBytes, head.file_bytes));
  file.read_at(0, head.bytes);
  return head;
}

bool is_listed_with_its_size(const Manifest& manifest, std::string_view suffix, const os::File& file) {
  const auto listed = manifest.files.find(std::string(suffix));
  return listed != manifest.files.end() && listed->second.bytes == file.status().size;
}

std::uint64_t count_tokens(const os::File& data, Storage storage) {
  const std::uint64_t bytes = data.status().size - storage.ids_at();
  if (bytes % size_of(storage.id_type) == 0) return bytes / size_of(storage.id_type);
  throw Error(ErrorKind::data,
              fmt::format("the file is truncated or damaged: {} bytes are no whole number of {} ids", bytes,
                          name_of(storage.id_type)),
              data.name());
}

DatasetFiles open_indexed(const std::string& prefix) {
  os::File index = os::File::open(prefix + ".idx");
  DatasetInfo info{prefix, recognise_index(head_of(index))};
  const std::string_view suffix = info.format().data_suffix;
  os::File data = os::File::open(prefix + std::string(suffix));
  info.manifest = read_manifest(prefix);
  check_not_replaced(index.name(), index.status().identity);

  info.tokens = count_tokens(data, info.shape.storage);
  if (info.manifest) {
    info.manifest_is_stale = !is_listed_with_its_size(*info.manifest, ".idx", index) ||
                             !is_listed_with_its_size(*info.manifest, suffix, data);
  }
  return {std::move(info), std::move(index), std::move(data)};
}

/// A list that is text is left to the reader.
void open_list_of_ends(DatasetFiles& files) {
  const FlatLayout& layout = *files.info.format().flat;
  if (layout.ends_suffix.empty() || layout.parse_ends != nullptr) return;
  const std::string path = files.info.prefix + std::string(layout.ends_suffix);
  if (files.info.manifest || os::exists(path)) files.ends = os::File::open(path);
}

/// Nothing if the dataset is not of this format.
std::optional<DatasetFiles> open_flat(const std::string& prefix, const Format& format) {
  const std::string path = prefix + std::string(format.data_suffix);
  if (!os::exists(path)) return std::nullopt;
  os::File data = os::File::open(path);
  DatasetInfo info{.prefix = prefix, .manifest = read_manifest(prefix)};
  check_not_replaced(path, data.status().identity);

  if (info.manifest && info.manifest->format != format.name) return std::nullopt;
  // Nothing else would show that a file without a header has lost its end.
  if (info.manifest && !is_listed_with_its_size(*info.manifest, format.data_suffix, data)) {
    throw Error(
        ErrorKind::data,
        "the size and the digest differ from the manifest's: the file is truncated, or another tool has "
        "rewritten it",
        path);
  }
  const std::optional<IdType> type = format.flat->recognise(head_of(data), info.record());
  if (!type) return std::nullopt;
  info.shape.storage = {format, *type};
  if (!format.is_table()) info.tokens = count_tokens(data, info.shape.storage);
  DatasetFiles files{std::move(info), std::nullopt, std::move(data)};
  open_list_of_ends(files);
  check_not_replaced(path, files.data.status().identity);
  return files;
}

Error no_dataset_error(const std::string& prefix) {
  if (has_bin_or_index(prefix)) {
    return {
        ErrorKind::not_found,
        "the .bin has no .idx; if the index is missing after an interrupted run, make the dataset again, and "
        "if this is nanoGPT's format, name the file NAME_train.bin or NAME_val.bin",
        prefix};
  }
  if (!os::exists(prefix)) return {ErrorKind::not_found, "no such dataset", prefix};
  const std::optional<Manifest> manifest = read_sound_manifest(prefix);
  if (manifest && manifest->files.contains(""))
    return {ErrorKind::data, "this is a raw text, which has no ids", prefix};
  return {ErrorKind::not_found, "this is no dataset", prefix};
}

// The manifest says which columns there are, since a release that knows of none leaves an old one behind when
// it replaces the ids. Without a manifest, as after a copy of the visible files, those that are there count.
// Even a stale manifest counts for those that it lists, or damaged ids would hide that a mask is gone.
void open_column(DatasetFiles& files, Column column) {
  DatasetInfo& info = files.info;
  const std::string suffix = info.format().suffix_of(column);
  const std::string path = info.prefix + suffix;
  if (suffix.empty()) return;
  const bool is_listed = info.manifest && info.manifest->files.contains(suffix);
  if (!is_listed && (info.record() != nullptr || !os::exists(path))) return;

  const std::string_view title = kColumnTraits[column].title;
  if (!os::exists(path)) {
    throw Error(
        ErrorKind::not_found,
        fmt::format("the dataset's {} is missing; put it beside the ids, or make the dataset again", title),
        path);
  }
  os::File file = os::File::open(path);
  if (file.status().size != info.tokens) {
    throw Error(ErrorKind::data,
                fmt::format("the {} has {} bytes for {} tokens; it is truncated, or from another run", title,
                            file.status().size, info.tokens),
                path);
  }
  info.columns.push_back(column);
  files.columns.emplace(column, std::move(file));
}

DatasetFiles with_columns(DatasetFiles files) {
  const os::File& marker = files.index ? *files.index : files.data;
  for (const Column column : kColumns) open_column(files, column);
  const OpenedMarker& opened =
      files.info.marker.emplace(OpenedMarker{marker.name(), marker.status().identity});
  check_not_replaced(opened.path, opened.identity);
  return files;
}

}  // namespace

bool DatasetInfo::has(Column column) const { return std::ranges::find(columns, column) != columns.end(); }

const Manifest::TokenizerRecord* DatasetInfo::tokenizer() const {
  return record() != nullptr && record()->tokenizer ? &*record()->tokenizer : nullptr;
}

std::optional<std::uint32_t> DatasetInfo::delimiter() const {
  return tokenizer() != nullptr ? tokenizer()->delimiter : std::nullopt;
}

bool DatasetInfo::holds_alignments() const {
  return !format().has_documents() && is_alignment_stem(file_name_of(prefix));
}

DatasetFiles DatasetFiles::open(const std::string& prefix) {
  if (os::exists(prefix + ".idx")) return with_columns(open_indexed(prefix));
  for (const Format* format : formats()) {
    if (format->flat == nullptr) continue;
    if (auto files = open_flat(prefix, *format)) return with_columns(std::move(*files));
  }
  throw no_dataset_error(prefix);
}

DatasetFiles DatasetFiles::reopen(const DatasetInfo& info) {
  const Format& format = info.format();
  DatasetFiles files{info, std::nullopt, os::File::open(info.data_path())};
  if (format.index != nullptr) {
    files.index = os::File::open(info.prefix + ".idx");
  } else {
    open_list_of_ends(files);
  }
  for (const Column column : info.columns) {
    if (!format.is_table())
      files.columns.emplace(column, os::File::open(info.prefix + format.suffix_of(column)));
  }
  const OpenedMarker& marker = info.marker.value();
  check_not_replaced(marker.path, marker.identity);
  return files;
}

DatasetFiles DatasetFiles::open(const std::string& index_path, const std::string& data_path) {
  os::File index = os::File::open(index_path);
  os::File data = os::File::open(data_path);
  DatasetInfo info{"", recognise_index(head_of(index))};
  info.tokens = count_tokens(data, info.shape.storage);
  return {std::move(info), std::move(index), std::move(data)};
}

void check_not_replaced(const std::string& marker, std::pair<std::uint64_t, std::uint64_t> identity) {
  const auto now = os::status(marker);
  if (now && now->identity == identity) return;
  throw Error(ErrorKind::data, "the dataset was replaced while it was in use; try again", marker);
}

bool has_files(const std::string& prefix) {
  const auto is_there = [&](const std::string& suffix) { return os::exists(prefix + suffix); };
  return std::ranges::any_of(file_suffixes(), is_there);
}

bool has_bin_or_index(const std::string& prefix) {
  return os::exists(prefix + ".bin") || os::exists(prefix + ".idx");
}

// Training with Megatron leaves the folder `PREFIX/cache` beside a dataset.
bool names_a_folder(const std::string& prefix) {
  if (!os::is_directory(prefix) || has_bin_or_index(prefix)) return false;
  return os::list(prefix) != std::vector<std::string>{"cache"};
}

std::optional<DatasetInfo> info_unless_damaged(const std::string& prefix) {
  try {
    return DatasetFiles::open(prefix).info;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Manifest> read_sound_manifest(const std::string& prefix) {
  try {
    return read_manifest(prefix);
  } catch (const Error&) {  // whoever opens the dataset reports it
    return std::nullopt;
  }
}

}  // namespace lmprep
