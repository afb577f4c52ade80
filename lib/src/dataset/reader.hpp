#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "dataset/files.hpp"
#include "io/byte_stream.hpp"

namespace lmprep {

/// Reads a dataset in pieces, so that memory stays bounded. It trusts nothing in the index. Thread-safe.
class DatasetReader {
 public:
  explicit DatasetReader(DatasetFiles files);
  explicit DatasetReader(const std::string& prefix) : DatasetReader(DatasetFiles::open(prefix)) {}
  DatasetReader(const std::string& index_path, const std::string& data_path)
      : DatasetReader(DatasetFiles::open(index_path, data_path)) {}

  const DatasetInfo& info() const { return info_; }
  const IndexShape& shape() const { return info_.shape; }
  std::uint64_t tokens() const { return info_.tokens; }
  const std::string& data_path() const { return data_path_; }
  const FileRange& data() const { return data_; }
  void read_ids(std::uint64_t first, std::size_t count, Buffer<std::uint32_t>& ids) const;
  /// The files of info().columns, which a table does without. Byte t of each belongs to token t.
  const std::map<Column, FileRange>& column_files() const { return columns_; }
  /// Fills `out` with the values of one of info().columns, from token `first` on.
  void read_column(Column column, std::uint64_t first, std::span<std::uint8_t> out) const;
  /// Throws if another run has published over the dataset since it was opened.
  void check_not_replaced() const;

  /// Absent for a flat file. The members down to read_entries() need it.
  const std::optional<FileRange>& index() const { return index_; }
  /// Also that of a list of ends.
  const std::string& index_path() const { return index_path_; }
  /// Reads this file in place of the index, whose header it must have.
  void replace_index(os::File index) { index_.emplace(std::move(index)); }
  std::uint64_t sentences() const { return shape().sentences; }
  std::uint64_t documents() const { return shape().documents; }
  bool lists_documents() const { return arrays_.documents_at.has_value(); }
  /// Throws unless each sentence lies within the data, and ends where the next one begins.
  std::vector<Extent> read_extents(std::uint64_t first, std::size_t count) const;
  /// Throws for a size that no sentence can have.
  std::vector<std::uint32_t> read_sizes(std::uint64_t first, std::size_t count) const;
  /// If the index lists documents: the first sentences of `count` of them, and the end of the last. Throws
  /// unless they ascend within the dataset.
  std::vector<std::uint64_t> read_document_bounds(std::uint64_t first, std::size_t count) const;
  /// 64-bit entries of the index as they are stored, from byte `array_at` on.
  std::vector<std::uint64_t> read_entries(std::uint64_t array_at, std::uint64_t first,
                                          std::size_t count) const;

  /// The manifest's, or the one assumed. It divides a flat file, each of whose documents counts as a
  /// sentence.
  std::optional<std::uint32_t> delimiter() const { return delimiter_; }
  /// For a dataset whose manifest does not tell.
  void assume_delimiter(std::optional<std::uint32_t> delimiter);
  /// How many sentences the index or a list of ends has. Nothing if only the delimiter shows them.
  std::optional<std::uint64_t> listed_sentences() const;
  /// The token at which a sentence begins, by a list of ends.
  std::uint64_t listed_start(std::uint64_t sentence) const;
  /// In a flat file: one or more sentences from this one on, which begins at token `start`. Without a list or
  /// a delimiter, they end only at the limit of a sentence's length.
  std::vector<Extent> find_extents(std::uint64_t sentence, std::uint64_t start) const;
  /// Whether this is a shard that was cut from the one before within a document.
  bool begins_within_document() const;

 private:
  void open_table();
  std::vector<Extent> read_listed_extents(std::uint64_t sentence, std::uint64_t start) const;

  DatasetInfo info_;
  std::string data_path_;
  FileRange data_;
  std::map<Column, FileRange> columns_;
  std::optional<std::uint32_t> delimiter_;
  std::string index_path_;
  std::optional<FileRange> index_;
  IndexArrays arrays_;
  std::optional<FileRange> ends_;
  std::optional<std::vector<std::uint64_t>> parsed_ends_;
  std::shared_ptr<IdTable> table_;
};

/// Walks a dataset's sentences in order, reading ahead.
class SentenceCursor {
 public:
  /// In a flat file, this reads all that lies before `first`.
  explicit SentenceCursor(const DatasetReader& reader, std::uint64_t first = 0);

  /// Whether no sentence follows.
  bool done() const;
  /// Moves to the next sentence, which must exist, and returns its size.
  std::uint32_t next();
  Extent extent() const { return extents_[used_ - 1]; }
  /// The current sentence, or as many ids from its end as it has up to `count`. Valid until the next call.
  std::span<const std::uint32_t> ids() { return last_ids(extent().size); }
  std::span<const std::uint32_t> last_ids(std::uint32_t count);
  /// The current sentence's values in one of the dataset's columns. Valid until the next call.
  std::span<const std::uint8_t> column(Column column);

 private:
  std::uint64_t tokens_read() const { return extents_.empty() ? 0 : extents_.back().end(); }

  const DatasetReader& reader_;
  std::uint64_t extents_read_ = 0;
  std::vector<Extent> extents_;
  std::size_t used_ = 0;
  std::uint64_t ids_start_ = 0;
  Buffer<std::uint32_t> ids_;
  std::vector<std::uint8_t> values_;
};

}  // namespace lmprep
