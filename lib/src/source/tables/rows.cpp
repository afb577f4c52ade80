#include "source/tables/rows.hpp"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/utf8.hpp"
#include "source/tables/row_filter.hpp"
#include "text/cleaner.hpp"
#include "text/json_record.hpp"
#include "text/metadata/picker.hpp"

namespace lmprep {
namespace {

class RowChunkReader : public ChunkReader {
 public:
  RowChunkReader(RecordBatches batches, RowColumns columns, std::deque<UnreadRows> unread,
                 std::size_t chunk_bytes, std::function<std::uint64_t()> stored_bytes_read)
      : batches_(std::move(batches)),
        rows_{std::make_shared<const RowColumns>(std::move(columns))},
        unread_(std::move(unread)),
        chunk_bytes_(chunk_bytes),
        stored_bytes_read_(std::move(stored_bytes_read)) {}

  bool claim(TextChunk& chunk) override {
    if (claim_unread(chunk)) return true;
    if (!find_rows()) return false;
    const ArrowArray& batch = **rows_.batch;
    chunk.row_bytes = 0;
    // Batches are made to be about a chunk, and those that turn out a little larger should stay whole.
    for (rows_.begin = rows_.end; rows_.end < batch.length && chunk.row_bytes < 2 * chunk_bytes_;
         ++rows_.end) {
      for (const TextColumn& column : rows_.columns->texts)
        chunk.row_bytes += column.bytes_in(batch, rows_.end);
    }
    rows_read_ += static_cast<std::uint64_t>(rows_.end - rows_.begin);
    chunk.rows = std::make_shared<const Rows>(rows_);
    chunk.ends_file = chunk.overlong = false;
    const std::uint64_t stored = stored_bytes_read_ ? stored_bytes_read_() : stored_bytes_ + chunk.row_bytes;
    chunk.stored_bytes = stored - std::exchange(stored_bytes_, stored);
    return true;
  }

  void load(TextChunk& /*chunk*/) const override {}

 private:
  /// They get a chunk, so that they are counted, and later rows keep their numbers.
  bool claim_unread(TextChunk& chunk) {
    if (unread_.empty() || unread_.front().rows_read_before != rows_read_) return false;
    chunk.rows = std::make_shared<const Rows>(Rows{.end = static_cast<std::int64_t>(unread_.front().count)});
    chunk.row_bytes = chunk.stored_bytes = 0;
    chunk.ends_file = chunk.overlong = false;
    unread_.pop_front();
    return true;
  }

  bool find_rows() {
    while (!rows_.batch || rows_.end == (*rows_.batch)->length) {
      rows_.batch.reset();
      Owned<ArrowArray> next = batches_.next();
      if (!next) return false;
      rows_.batch = std::make_shared<const Owned<ArrowArray>>(std::move(next));
      rows_.end = 0;
    }
    return true;
  }

  RecordBatches batches_;
  Rows rows_;
  std::deque<UnreadRows> unread_;
  std::uint64_t rows_read_ = 0;
  std::size_t chunk_bytes_;
  std::function<std::uint64_t()> stored_bytes_read_;
  std::uint64_t stored_bytes_ = 0;
};

/// The texts of one row at a time, by column, as valid UTF-8.
class RowTexts {
 public:
  RowTexts(const Rows& rows, const RecordOptions& options)
      : rows_(rows),
        errors_(options.text.errors),
        as_json_(options.whole_records && !rows.columns->texts.front().path().empty()),
        fields_(as_json_ ? 1 : rows.columns->texts.size()),
        json_readers_(fields_.size()) {}

  void read(std::int64_t row) {
    mended_.clear();
    bytes_ = replaced_ = 0;
    if (as_json_) return read_as_json(row);
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      const TextColumn& column = rows_.columns->texts[field];
      if (column.is_read_as_json()) {
        fields_[field] = texts_in_json(field, row);
      } else {
        fields_[field].clear();
        column.append_texts(**rows_.batch, row, fields_[field]);
      }
      for (std::string_view& text : fields_[field]) {
        bytes_ += text.size();
        if (!is_utf8(text)) text = mend(text, column);
      }
    }
  }

  /// After read(): a JSON record that has the row's kept keys. It is valid until the next call.
  std::string_view kept_record(std::int64_t row) {
    if (rows_.columns->kept.empty()) {
      kept_ = fields_[0].at(0);
    } else {
      make_object(rows_.columns->kept, row, kept_);
    }
    kept_.reserve(kept_.size() + kPadding);
    return kept_;
  }

  const std::vector<std::vector<std::string_view>>& fields() const { return fields_; }
  std::size_t bytes() const { return bytes_; }
  std::size_t replaced() const { return replaced_; }

 private:
  void read_as_json(std::int64_t row) {
    make_object(rows_.columns->texts, row, json_);
    bytes_ = json_.size();
    fields_[0] = {json_};
  }

  /// The value goes through the reader of JSON Lines, and so means what it would mean there.
  const std::vector<std::string_view>& texts_in_json(std::size_t field, std::int64_t row) {
    const TextColumn& column = rows_.columns->texts[field];
    std::optional<JsonRecordReader>& reader = json_readers_[field];
    if (!reader) reader.emplace(std::vector{column.key()}, errors_);
    make_object({&column, 1}, row, json_);
    json_.reserve(json_.size() + kPadding);
    const std::vector<std::string_view>& texts = reader->read(json_)[0];
    replaced_ += reader->replaced();
    return texts;
  }

  void make_object(std::span<const TextColumn> columns, std::int64_t row, std::string& out) {
    out = "{";
    for (const TextColumn& column : columns) {
      if (out.size() > 1) out += ',';
      member_.clear();
      column.append_json_member(**rows_.batch, row, member_);
      out += is_utf8(member_) ? std::string_view(member_) : mend(member_, column);
    }
    out += '}';
  }

  std::string_view mend(std::string_view text, const TextColumn& column) {
    if (errors_ != InvalidText::replace) {
      if (rows_.cells) throw invalid_text_error(text, find_invalid_utf8(text), rows_.cells->encoding);
      throw Error(
          ErrorKind::data,
          fmt::format("this row has invalid UTF-8 (byte 0x{:02X}) in the column {}; go on with --errors "
                      "replace",
                      text[find_invalid_utf8(text)] & 0xFF, excerpt(column.key())));
    }
    replaced_ += append_mended(text, mended_.emplace_back());
    return bytes_of(mended_.back());
  }

  const Rows& rows_;
  InvalidText errors_;
  bool as_json_;
  std::string json_;
  std::string kept_;
  std::string member_;
  std::vector<std::vector<std::string_view>> fields_;
  /// By field, since each holds the texts that it gave.
  std::vector<std::optional<JsonRecordReader>> json_readers_;
  std::vector<Buffer<char>> mended_;
  std::size_t bytes_ = 0;
  std::size_t replaced_ = 0;
};

void take_cell_faults(const CellLines& cells, DocumentBatch& batch) {
  if (cells.failure) throw Error(ErrorKind::data, cells.failure->text, "", cells.failure->line);
  for (const Message& fault : cells.faults) batch.skip(static_cast<std::uint32_t>(fault.line), fault.text);
}

}  // namespace

RowColumns find_columns(const ArrowSchema& table, const ReadOptions& options, const std::string& name) {
  std::vector<TextColumn> columns;
  std::vector<TextColumn> kept;
  try {
    for (const std::string& key : options.columns) {
      if (!options.whole_records || TextColumn::exists(table, key)) columns.emplace_back(table, key, options);
    }
    // An array of strings has whole records. For a table, this throws and lists its columns.
    if (columns.empty())
      columns.emplace_back(table, table.n_children == 0 ? "text" : options.columns.at(0), options);
    if (!options.whole_records || table.n_children != 0) {
      for (const std::string& key : options.kept_keys) kept.push_back(TextColumn::kept(table, key, options));
    }
  } catch (const Error& error) {
    throw Error(error.kind(), error.message().text, name);
  }
  return {std::move(columns), find_value_columns(table, options, name), std::move(kept)};
}

std::unique_ptr<ChunkReader> read_chunks(RecordBatches batches, RowColumns columns,
                                         std::deque<UnreadRows> unread, std::size_t chunk_bytes,
                                         std::function<std::uint64_t()> stored_bytes_read) {
  return std::make_unique<RowChunkReader>(std::move(batches), std::move(columns), std::move(unread),
                                          chunk_bytes, std::move(stored_bytes_read));
}

void read_rows(const Rows& rows, const RecordOptions& options, DocumentBatch& batch) {
  if (!rows.batch) {
    batch.lines.count = batch.lines.where.dropped = static_cast<std::size_t>(rows.end);
    return;
  }
  if (rows.cells) take_cell_faults(*rows.cells, batch);
  batch.lines.count = rows.cells ? rows.cells->count : static_cast<std::size_t>(rows.end - rows.begin);
  RowFilter filter(options.where.get(), rows.columns->values);
  RowTexts texts(rows, options);
  std::optional<MetadataPicker> picker;
  if (!options.kept_keys.empty()) picker.emplace(options.kept_keys, options.longest);
  std::string_view metadata;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const auto number = static_cast<std::uint32_t>(row - rows.begin);
    const std::uint32_t line = rows.cells ? rows.cells->of_rows[number] : number + 1;
    try {
      if (!filter.keeps(**rows.batch, row, line, batch.lines.where)) continue;
      texts.read(row);
      if (picker) metadata = picker->pick(texts.kept_record(row));
    } catch (const Error& error) {
      batch.skip(line, error.message().text);
      continue;
    }
    if (texts.bytes() > options.longest)
      throw Error(ErrorKind::data, row_too_long(options.longest), "", line);
    for (const std::vector<std::string_view>& field : texts.fields()) batch.add_field(field);
    batch.add_record("", line, metadata);
    batch.lines.replaced.insert(batch.lines.replaced.end(), texts.replaced(), line);
  }
}

}  // namespace lmprep
