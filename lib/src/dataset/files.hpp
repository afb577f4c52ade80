// Opening a dataset of any format: its files, its manifest, and what their headers say.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "dataset/format.hpp"
#include "dataset/manifest.hpp"
#include "io/os.hpp"

namespace lmprep {

/// The file whose presence publishes a dataset, as it was when the dataset was opened.
struct OpenedMarker {
  std::string path;
  std::pair<std::uint64_t, std::uint64_t> identity;
};

/// What is known of a dataset without reading its ids. It keeps no file open.
struct DatasetInfo {
  std::string prefix;
  /// A flat file has only its format here.
  IndexShape shape = {};
  /// As many as the data file holds. For a table, DatasetReader fills it in.
  std::uint64_t tokens = 0;
  std::optional<Manifest> manifest = {};
  /// The files have other sizes than the manifest says: they are damaged, or another tool has rewritten them.
  bool manifest_is_stale = false;
  Columns columns = {};
  /// Absent for files that are not published.
  std::optional<OpenedMarker> marker = {};

  const Format& format() const { return *shape.storage.format; }
  std::string data_path() const { return prefix + std::string(format().data_suffix); }
  /// The manifest, unless it is stale. These three give null if there is none.
  const Manifest* record() const { return manifest && !manifest_is_stale ? &*manifest : nullptr; }
  const Manifest::TokenizerRecord* tokenizer() const;
  const Manifest::TagsRecord* tags() const {
    return record() != nullptr && record()->tags ? &*record()->tags : nullptr;
  }
  /// What the manifest says that each document ends or begins with.
  std::optional<std::uint32_t> delimiter() const;
  bool has(Column column) const;
  /// Word positions, not ids.
  bool holds_alignments() const;
};

/// A dataset's open files, all from the same run. Publishing takes the marker away first and puts it in place
/// last, so whatever was opened while one marker stayed in place belongs to it.
struct DatasetFiles {
  /// Throws if there is no such dataset, its headers or its manifest are damaged, or it was replaced
  /// meanwhile.
  static DatasetFiles open(const std::string& prefix);
  /// The files that `info` describes, which is not read anew. Throws if they have been replaced.
  static DatasetFiles reopen(const DatasetInfo& info);
  /// For files that are not published, and so have no manifest.
  static DatasetFiles open(const std::string& index_path, const std::string& data_path);

  DatasetInfo info;
  std::optional<os::File> index;  ///< Absent for a flat file.
  os::File data;
  std::optional<os::File> ends = {};  ///< A flat format's list of where its documents end.
  /// Each has a byte for each token.
  std::map<Column, os::File> columns = {};
};

/// Throws unless the file at `marker`, which is an index or a flat file, is still the one that was opened.
void check_not_replaced(const std::string& marker, std::pair<std::uint64_t, std::uint64_t> identity);

/// Whether the dataset is there, even in part: a broken shard must not pass for a missing one.
bool has_files(const std::string& prefix);
/// The same for a `.bin` or an `.idx` alone. A `.parquet` or `.npy` of that name may well be something else.
bool has_bin_or_index(const std::string& prefix);

/// Whether a name that was given for a new dataset is rather that of a folder.
bool names_a_folder(const std::string& prefix);
/// Nothing if the dataset is absent, or cannot be opened.
std::optional<DatasetInfo> info_unless_damaged(const std::string& prefix);

/// The manifest of the dataset at `prefix`, if it has one that can be read.
std::optional<Manifest> read_sound_manifest(const std::string& prefix);

}  // namespace lmprep
