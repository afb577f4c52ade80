// Chunks of text as documents. Each input format is a file in formats/ and a row in documents.cpp.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/chunk_reader.hpp"
#include "lmprep/error.hpp"
#include "lmprep/tokenize.hpp"
#include "source/read_options.hpp"
#include "text/line_endings.hpp"
#include "text/marked_text.hpp"
#include "text/where/tally.hpp"

namespace lmprep {

/// What a reader of a chunk has learnt of its lines.
struct ChunkLines {
  std::size_t count = 0;  ///< Of those that end in it.
  /// The index of the first line that a CR ends alone.
  std::optional<std::size_t> first_lone_cr;
  /// The records that were left out as invalid, counted from 1.
  std::vector<std::uint32_t> skipped;
  /// For each invalid sequence that became U+FFFD, its record likewise.
  std::vector<std::uint32_t> replaced;
  /// Only the encoders of words tell this.
  LineEndings endings;
  WhereTally where;

  /// Of a text with so many lines.
  static ChunkLines of(std::string_view text, std::size_t count, std::optional<std::size_t> first_lone_cr);
};

/// A chunk's records. Each has the same fields, and each field has any number of texts.
struct DocumentBatch {
  struct Record {
    std::string_view raw;  ///< As the input has it. Empty for a table's row.
    std::uint32_t line;    ///< In the chunk, from 1.
    std::size_t metadata_end;
  };
  struct Field {
    std::uint32_t texts;
    std::uint32_t first_byte;  ///< Where its texts lie among the batch's, with their marks.
    std::uint32_t bytes;
  };

  Buffer<Record> records;
  Buffer<Field> fields;  ///< Those of the first record, then those of the second, and so on.
  MarkedText texts;
  std::string metadata;  ///< Of all records, end to end.
  ChunkLines lines;
  /// Why the first of `lines.skipped` is invalid.
  std::optional<Message> first_fault;

  /// Leaves out an invalid record. Whether the job may go on without it is decided once the chunk is read.
  void skip(std::uint32_t line, const std::string& cause);
  void add_field(std::span<const std::string_view> field_texts);
  /// After its fields.
  void add_record(std::string_view raw, std::uint32_t line, std::string_view own_metadata = {});
  void clear();
  /// Empty unless keys are kept.
  std::string_view metadata_of(std::size_t record) const {
    const std::size_t begin = record == 0 ? 0 : records[record - 1].metadata_end;
    return std::string_view(metadata).substr(begin, records[record].metadata_end - begin);
  }
  /// Each is followed by its mark.
  std::string_view texts_of(std::size_t field) const {
    return texts.view().substr(fields[field].first_byte, fields[field].bytes);
  }
  /// The number of the record that a field belongs to.
  std::size_t record_of(std::size_t field) const { return field / (fields.size() / records.size()); }
  /// For an error whose line is the number of a text, from 1: the same with the line of that text's record.
  Error at_record(const Error& error) const;
};

/// How records are read, whatever their format.
struct RecordOptions {
  std::vector<std::string> keys;
  std::size_t longest = 0;
  TextOptions text;
  /// Whether a line of plain text that has only white space is a document.
  bool keeps_blank_lines = false;
  /// For a format without keys: each record is JSON that the caller parses. A table's row is then one text
  /// too, an object with those of the keys that the table has.
  bool whole_records = false;
  /// For messages: what chose the keys, if that is not the usual flag.
  std::string keys_flag = {};
  /// The records that fail it are left out, but still count as lines. Null keeps all.
  std::shared_ptr<const Condition> where = nullptr;
  InputFormat format = InputFormat::automatic;
  /// False if the records match those of a text that would not leave out the same ones.
  bool may_skip = true;
  /// What becomes each record's metadata.
  std::vector<std::string> kept_keys = {};
};

/// The error for the first of a chunk's `invalid` records. It advises `--errors skip` only if the chunk shows
/// that this would keep most records, since a fault that all share needs another remedy.
Error invalid_record_error(const Message& first_fault, std::size_t invalid, std::size_t sound);

/// One worker's parser for a format.
class DocumentReader {
 public:
  virtual ~DocumentReader() = default;
  /// `text` is whole units of the format, and `batch` is empty. An Error's line counts from the chunk's
  /// first.
  virtual void read(std::string_view text, DocumentBatch& batch) = 0;
};

template <class Reader>
std::unique_ptr<DocumentReader> make_document_reader(const RecordOptions& options) {
  return std::make_unique<Reader>(options);
}

struct DocumentFormat {
  Unit::Kind unit = Unit::Kind::line;
  /// Whether records have named fields. If not, each is one text.
  bool has_keys = false;
  /// `options` must outlive the reader.
  std::unique_ptr<DocumentReader> (*make_reader)(const RecordOptions& options) = nullptr;

  /// How a source must be read for this format.
  ReadOptions reading(const RecordOptions& options) const;
};

/// One worker's reader of any chunk: a table's rows, or else a text in the format.
class RecordReader {
 public:
  /// `options` must outlive it.
  RecordReader(const DocumentFormat& format, const RecordOptions& options)
      : options_(options), text_reader_(format.make_reader(options)) {}

  /// Replaces the content of `batch`. An Error's line counts from the chunk's first.
  void read(const TextChunk& chunk, DocumentBatch& batch);

 private:
  const RecordOptions& options_;
  std::unique_ptr<DocumentReader> text_reader_;
};

/// Every format of records gives the same, since its chunks are either JSON Lines or rows.
DocumentFormat document_format(InputFormat format);

DocumentFormat json_lines_format();
DocumentFormat lines_format();
DocumentFormat whole_text_format();

/// For plain text: throws if the options need records with keys.
void refuse_options_for_keys(const RecordOptions& options);

/// The message for a record past `limit`.
std::string record_too_long(Unit::Kind unit, std::size_t limit);
std::string record_too_long(std::size_t limit, std::string_view remedy);
std::string row_too_long(std::size_t limit);

}  // namespace lmprep
