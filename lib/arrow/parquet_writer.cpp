#include <arrow/c/bridge.h>
#include <arrow/memory_pool.h>
#include <parquet/arrow/writer.h>

#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

class CallbackSink : public arrow::io::OutputStream {
 public:
  explicit CallbackSink(WriteBytes write) : write_(std::move(write)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<std::int64_t> Tell() const override { return size_; }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    if (!write_({static_cast<const char*>(data), static_cast<std::size_t>(size)}))
      return arrow::Status::IOError("writing has failed");
    size_ += size;
    return {};
  }

 private:
  WriteBytes write_;
  std::int64_t size_ = 0;
};

std::shared_ptr<parquet::WriterProperties> writer_properties() {
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(arrow::system_memory_pool());
  builder.compression(parquet::Compression::ZSTD);
  builder.enable_page_checksum();
  return builder.build();
}

class GroupWriter : public Writer {
 public:
  GroupWriter(ArrowSchema* schema, WriteBytes write)
      : schema_(value_of(arrow::ImportSchema(schema))),
        file_(value_of(parquet::arrow::FileWriter::Open(*schema_, arrow::system_memory_pool(),
                                                        std::make_shared<CallbackSink>(std::move(write)),
                                                        writer_properties()))) {}

  void write_group(ArrowArray* rows) override {
    translating_failures([&] {
      const Batch batch = value_of(arrow::ImportRecordBatch(rows, schema_));
      check(batch->ValidateFull());
      check(file_->NewRowGroup());
      for (const auto& column : batch->columns()) check(file_->WriteColumnChunk(*column));
    });
  }

  void finish() override {
    translating_failures([&] { check(file_->Close()); });
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

}  // namespace

std::unique_ptr<Writer> create_parquet(ArrowSchema* schema, WriteBytes write) {
  return translating_failures([&] { return std::make_unique<GroupWriter>(schema, std::move(write)); });
}

}  // namespace lmprep::arrow_module
