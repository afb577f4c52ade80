#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>

#include "dataset/files.hpp"
#include "dataset/mapped/tables.hpp"
#include "dataset/tags/row_tag.hpp"
#include "dataset/tags/tag_file.hpp"
#include "io/os.hpp"
#include "lmprep/dataset.hpp"

namespace lmprep {

/// Reads a flat file, and makes the index that it lacks. `delimiter` serves one whose manifest names none.
Tables find_documents(const DatasetInfo& flat, std::optional<std::uint32_t> delimiter);
inline constexpr std::size_t kFoundTables = 3;  ///< How many that gives.

/// One dataset's files, mapped. It trusts nothing in the index. Thread-safe.
class MappedShard {
 public:
  /// `found` is what find_documents() gave for a flat file.
  MappedShard(DatasetFiles files, Tables found);

  const DatasetInfo& info() const { return info_; }
  std::uint64_t sentences() const { return sizes_.size; }
  std::uint64_t documents() const { return bounds_ != nullptr ? info_.shape.documents : sentences(); }
  /// Whether the first sentence is the rest of a document that began in the shard before.
  bool begins_within_document() const { return begins_within_document_; }
  const IntView& ids() const { return ids_; }
  /// One of info().columns.
  IntView column(Column column) const;
  const IntView& sizes() const { return sizes_; }
  /// Throws unless the sentence lies within the data, and ends where the next one begins.
  Extent extent(std::uint64_t sentence) const;
  SentenceRange document(std::uint64_t number) const;
  /// The sentence that holds a token.
  std::uint64_t sentence_at(std::uint64_t token) const;
  std::uint64_t document_of(std::uint64_t sentence) const;
  /// It is valid while the shard lives.
  RowTag tag(std::uint64_t document) const;

 private:
  void map_index(const os::File& index);
  void check_index_digest() const;

  DatasetInfo info_;
  os::Mapping data_;
  IntView ids_;
  std::map<Column, os::Mapping> columns_;
  ShardTags tags_{info_};

  std::string index_path_;
  std::optional<os::Mapping> index_;
  Tables found_;

  /// These point into the index, or into what was found.
  IntView sizes_;
  const char* offsets_ = nullptr;
  const char* bounds_ = nullptr;  ///< Null unless the index lists documents.
  std::uint64_t offset_step_ = 1;

  bool begins_within_document_ = false;
  mutable std::atomic<bool> index_digest_checked_ = false;
};

}  // namespace lmprep
