// Arrow encodes a file's row groups one after another. To encode several at once, each gets a writer of its
// own, which holds the group back until its place in the file is known. Their footers are joined at the end.
#include <arrow/c/bridge.h>
#include <arrow/memory_pool.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include <utility>

#include "base/bytes.hpp"
#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

constexpr std::string_view kMagic = "PAR1";

/// Gathers bytes that will lie at some offset of a file.
class PlacedSink : public arrow::io::OutputStream {
 public:
  void restart_at(std::uint64_t offset) {
    offset_ = offset;
    bytes_.clear();
  }
  std::string_view bytes() const { return bytes_; }

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override {
    return static_cast<std::int64_t>(offset_ + bytes_.size());
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    bytes_.append(static_cast<const char*>(data), static_cast<std::size_t>(size));
    return {};
  }

 private:
  std::uint64_t offset_ = 0;
  std::string bytes_;
};

std::shared_ptr<parquet::WriterProperties> writer_properties() {
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(arrow::system_memory_pool());
  builder.compression(parquet::Compression::ZSTD);
  builder.enable_page_checksum();
  builder.max_row_group_length(INT32_MAX);
  return builder.build();
}

/// A file of at most one row group.
struct HeldFile : EncodedGroup {
  explicit HeldFile(const arrow::Schema& schema)
      : writer(value_of(parquet::arrow::FileWriter::Open(schema, arrow::system_memory_pool(), sink,
                                                         writer_properties()))) {}

  /// Returns what lies between its first magic bytes and its footer.
  std::string_view close_at(std::uint64_t offset) const {
    sink->restart_at(offset);
    check(writer->Close());
    const std::size_t footer_end = sink->bytes().size() - kMagic.size() - sizeof(std::uint32_t);
    return sink->bytes().substr(0, footer_end - lmprep::load<std::uint32_t>(&sink->bytes()[footer_end]));
  }

  std::shared_ptr<PlacedSink> sink = std::make_shared<PlacedSink>();
  std::unique_ptr<parquet::arrow::FileWriter> writer;
};

class GroupWriter : public Writer {
 public:
  GroupWriter(ArrowSchema* schema, WriteBytes write)
      : schema_(value_of(arrow::ImportSchema(schema))), write_(std::move(write)) {
    const HeldFile empty(*schema_);
    empty.close_at(0);
    footer_ = empty.writer->metadata();
    append(kMagic);
  }

  std::unique_ptr<EncodedGroup> encode_group(ArrowArray* rows) const override {
    return translating_failures([&] {
      const Batch batch = value_of(arrow::ImportRecordBatch(rows, schema_));
      check(batch->ValidateFull());
      auto file = std::make_unique<HeldFile>(*schema_);
      check(file->writer->WriteRecordBatch(*batch));
      return file;
    });
  }

  void write_group(const EncodedGroup& group) override {
    translating_failures([&] {
      const auto& file = static_cast<const HeldFile&>(group);
      append(file.close_at(size_));
      footer_->AppendRowGroups(*file.writer->metadata());
    });
  }

  void finish() override {
    translating_failures([&] {
      PlacedSink sink;
      sink.restart_at(size_);
      check(parquet::arrow::WriteFileMetaData(*footer_, &sink));
      append(sink.bytes());
    });
  }

 private:
  void append(std::string_view bytes) {
    if (!write_(bytes)) throw_failure("writing has failed");
    size_ += bytes.size();
  }

  std::shared_ptr<arrow::Schema> schema_;
  WriteBytes write_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<Writer> create_parquet(ArrowSchema* schema, WriteBytes write) {
  return translating_failures([&] { return std::make_unique<GroupWriter>(schema, std::move(write)); });
}

}  // namespace lmprep::arrow_module
