#include <arrow/array/data.h>
#include <arrow/c/bridge.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "parquet_pages.hpp"
#include "parquet_statistics.hpp"
#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

constexpr std::uint64_t kMagicBytes = 4;

/// A template, because Arrow's versions differ in how they return the reader.
template <class FileReader = parquet::arrow::FileReader>
std::unique_ptr<FileReader> open_file_reader(const Bytes& bytes, Footer footer) {
  parquet::ArrowReaderProperties columns;
  columns.set_pre_buffer(false);
  columns.set_use_threads(false);
  columns.set_arrow_extensions_enabled(true);  // or Parquet's own JSON type would pass for strings
  auto pages = open_pages(bytes, std::move(footer));
  if constexpr (requires { FileReader::Make(bounded_pool(), std::move(pages), columns); }) {
    return value_of(FileReader::Make(bounded_pool(), std::move(pages), columns));
  } else {
    std::unique_ptr<FileReader> reader;
    check(FileReader::Make(bounded_pool(), std::move(pages), columns, &reader));
    return reader;
  }
}

void add_leaves(const parquet::arrow::SchemaField& field, std::set<int>& leaves) {
  if (field.is_leaf()) leaves.insert(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

std::vector<int> leaves_of(const parquet::arrow::SchemaManifest& manifest,
                           const std::vector<ColumnPath>& paths) {
  std::set<int> leaves;
  for (const ColumnPath& path : paths) {
    const parquet::arrow::SchemaField* field = &manifest.schema_fields.at(path.at(0));
    for (const int child : std::span(path).subspan(1)) field = &field->children.at(child);
    add_leaves(*field, leaves);
  }
  return {leaves.begin(), leaves.end()};
}

bool has_only_dictionaries(const arrow::FieldVector& fields) {
  return !fields.empty() && std::ranges::all_of(fields, [](const auto& field) {
    return field->type()->id() == arrow::Type::DICTIONARY || has_only_dictionaries(field->type()->fields());
  });
}

/// Those that grow with the rows, as a dictionary's own do not.
std::int64_t bytes_of_rows(const arrow::ArrayDataVector& arrays) {
  std::int64_t bytes = 0;
  for (const std::shared_ptr<arrow::ArrayData>& array : arrays) {
    for (const std::shared_ptr<arrow::Buffer>& buffer : array->buffers) bytes += buffer ? buffer->size() : 0;
    bytes += bytes_of_rows(array->child_data);
  }
  return bytes;
}

/// Reads a run of row groups, one at a time.
///
/// Arrow counts a batch in rows, and a footer does not tell how large rows are once a dictionary's codes
/// have become strings. So batches start with few rows, and each one's size sets the rows of the next.
class GroupReader {
 public:
  GroupReader(const Bytes& bytes, Footer footer, const Selection& selection)
      : footer_(std::move(footer)),
        file_(open_file_reader(bytes, footer_)),
        leaves_(leaves_of(file_->manifest(), selection.columns)),
        selection_(selection),
        next_group_(selection.first_group),
        end_group_(std::min<std::size_t>(selection.end_group, footer_->num_row_groups())),
        batch_bytes_(static_cast<std::int64_t>(selection.batch_bytes)),
        group_(value_of(file_->GetRecordBatchReader({}, leaves_))) {}

  std::shared_ptr<arrow::Schema> schema() const { return group_->schema(); }

  Batch next() {
    while (rows_left_ == 0) {
      if (next_group_ >= end_group_) return nullptr;
      const auto group = static_cast<int>(next_group_++);
      if (selection_.leaves_out(group)) continue;
      group_.reset();
      group_ = value_of(file_->GetRecordBatchReader({group}, leaves_));
      rows_left_ = footer_->RowGroup(group)->num_rows();
    }
    // A column of Arrow's dictionary type gets a copy of its dictionary in each batch, and few bytes a row.
    file_->set_batch_size(has_only_dictionaries(schema()->fields()) ? kCodedRows : batch_rows_);
    Batch batch = value_of(group_->Next());
    if (!batch || batch->num_rows() == 0) throw_failure("a row group has fewer rows than the footer says");
    rows_left_ -= batch->num_rows();
    const std::int64_t own_bytes = bytes_of_rows(batch->column_data());
    const std::int64_t dictionary_bytes = arrow::util::TotalBufferSize(*batch) - own_bytes;
    const std::int64_t row_bytes = own_bytes / batch->num_rows() + 1;
    const std::int64_t wanted_bytes =
        std::max(batch_bytes_, dictionary_bytes);  // or copying those would rule
    batch_rows_ = std::clamp<std::int64_t>(wanted_bytes / row_bytes, 1, std::min(4 * batch_rows_, kMostRows));
    return batch;
  }

 private:
  /// Bounds a batch in which long rows follow short ones.
  static constexpr std::int64_t kMostRows = 2048;
  static constexpr std::int64_t kCodedRows = 1 << 20;

  Footer footer_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::vector<int> leaves_;
  Selection selection_;
  std::size_t next_group_;
  std::size_t end_group_;
  std::int64_t batch_bytes_;
  std::int64_t batch_rows_ = 1;
  std::int64_t rows_left_ = 0;
  std::unique_ptr<arrow::RecordBatchReader> group_;
};

/// Where the last of the pages, indexes and filters that a footer describes ends.
std::uint64_t end_of_content(const parquet::FileMetaData& footer) {
  std::uint64_t end = kMagicBytes;
  if (footer.num_row_groups() == 0) return end;
  const auto include = [&](std::uint64_t offset, std::uint64_t size) { end = std::max(end, offset + size); };
  const auto group = footer.RowGroup(footer.num_row_groups() - 1);
  for (int column = 0; column < group->num_columns(); ++column) {
    const auto chunk = group->ColumnChunk(column);
    include(first_page_offset(*chunk), chunk->total_compressed_size());
    include(chunk->bloom_filter_offset().value_or(0), chunk->bloom_filter_length().value_or(0));
    for (const auto& index : {chunk->GetColumnIndexLocation(), chunk->GetOffsetIndexLocation()})
      if (index) include(index->offset, index->length);
  }
  return end;
}

/// Writers look at a page's size only after each run of values, so long rows make large pages.
std::uint64_t guess_page_bytes(const parquet::ColumnChunkMetaData& chunk) {
  constexpr std::int64_t kValuesInRun = 1024;
  const std::int64_t runs = std::max<std::int64_t>(chunk.num_values() / kValuesInRun, 1);
  return std::max<std::int64_t>(chunk.total_uncompressed_size() / runs, 0);
}

class ParquetReader : public Reader {
 public:
  explicit ParquetReader(Bytes bytes) : bytes_(std::move(bytes)), file_(open_file_reader(bytes_, nullptr)) {
    footer_ = file_->parquet_reader()->metadata();
    check(file_->GetSchema(&schema_));
    constexpr std::string_view kSeam("\0PAR1PAR1", 9);  // the zero ends the length of a footer
    const std::uint64_t footer_bytes = footer_->size() + sizeof(std::int32_t) + kMagicBytes;
    refuse_joined_files(bytes_, end_of_content(*footer_) + footer_bytes, kSeam);
    // The footer has no checksum, but it counts the rows twice.
    std::uint64_t total = 0;
    for (int group = 0; group < footer_->num_row_groups(); ++group) {
      const std::int64_t rows = footer_->RowGroup(group)->num_rows();
      if (rows < 0) throw_failure("a row group has a negative number of rows");
      total += group_rows_.emplace_back(rows);
    }
    if (total != static_cast<std::uint64_t>(footer_->num_rows()))
      throw_failure("the footer's counts of rows differ");
  }

  void get_schema(ArrowSchema* out) const override { check(arrow::ExportSchema(*schema_, out)); }
  std::vector<std::uint64_t> group_rows() const override { return group_rows_; }

  Statistics statistics(std::size_t group, const ColumnPath& column) const override {
    return translating_failures([&] {
      const std::vector<int> leaves = leaves_of(file_->manifest(), {column});
      if (leaves.size() != 1) return Statistics();
      return statistics_of(*footer_->RowGroup(static_cast<int>(group))->ColumnChunk(leaves[0]));
    });
  }

  std::uint64_t block_bytes(const Selection& selection) const override {
    return translating_failures([&] {
      const std::vector<int> leaves = leaves_of(file_->manifest(), selection.columns);
      const std::size_t end_group = std::min(selection.end_group, group_rows_.size());
      std::uint64_t largest = 0;
      for (std::size_t number = selection.first_group; number < end_group; ++number) {
        const auto group = footer_->RowGroup(static_cast<int>(number));
        for (const int leaf : leaves)
          largest = std::max(largest, guess_page_bytes(*group->ColumnChunk(leaf)));
      }
      return largest;
    });
  }

  void read(const Selection& selection, ArrowArrayStream* out) const override {
    const auto groups =
        translating_failures([&] { return std::make_shared<GroupReader>(bytes_, footer_, selection); });
    export_batches(
        groups->schema(), [groups] { return groups->next(); }, out);
  }

 private:
  Bytes bytes_;
  /// Only for its schema. Each run of row groups gets a reader of its own.
  std::unique_ptr<parquet::arrow::FileReader> file_;
  Footer footer_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::uint64_t> group_rows_;
};

}  // namespace

std::unique_ptr<Reader> open_parquet(Bytes bytes) {
  return std::make_unique<ParquetReader>(std::move(bytes));
}

}  // namespace lmprep::arrow_module
