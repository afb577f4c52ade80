#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>

#include <set>

#include "support.hpp"

namespace lmprep::arrow_module {
namespace {

arrow::ipc::IpcReadOptions ipc_options(std::vector<int> columns = {}) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = bounded_pool();
  options.use_threads = false;
  options.included_fields = std::move(columns);
  return options;
}

std::vector<int> top_columns(const Selection& selection) {
  std::set<int> columns;
  for (const ColumnPath& path : selection.columns) columns.insert(path.at(0));
  return {columns.begin(), columns.end()};
}

class IpcFileReader : public Reader {
 public:
  explicit IpcFileReader(Bytes bytes) : bytes_(std::move(bytes)), schema_(open({})->schema()) {}

  void get_schema(ArrowSchema* out) const override { check(arrow::ExportSchema(*schema_, out)); }
  std::vector<std::uint64_t> group_rows() const override { return {}; }

  void read(const Selection& selection, ArrowArrayStream* out) const override {
    const auto file = open(top_columns(selection));
    auto next = [file, batch = 0]() mutable {
      return batch < file->num_record_batches() ? value_of(file->ReadRecordBatch(batch++)) : nullptr;
    };
    export_batches(file->schema(), std::move(next), out);
  }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open(std::vector<int> columns) const {
    return value_of(
        arrow::ipc::RecordBatchFileReader::Open(make_cursor(bytes_), ipc_options(std::move(columns))));
  }

  Bytes bytes_;
  std::shared_ptr<arrow::Schema> schema_;
};

class IpcStreamReader : public Reader {
 public:
  explicit IpcStreamReader(Bytes bytes)
      : stream_(value_of(
            arrow::ipc::RecordBatchStreamReader::Open(make_stream(std::move(bytes)), ipc_options()))) {}

  void get_schema(ArrowSchema* out) const override { check(arrow::ExportSchema(*stream_->schema(), out)); }
  std::vector<std::uint64_t> group_rows() const override { return {}; }

  void read(const Selection& selection, ArrowArrayStream* out) const override {
    const std::vector<int> columns = top_columns(selection);
    arrow::FieldVector fields;
    for (const int column : columns) fields.push_back(stream_->schema()->field(column));
    const auto next = [stream = stream_, columns] {
      const Batch batch = value_of(stream->Next());
      return batch ? value_of(batch->SelectColumns(columns)) : nullptr;
    };
    export_batches(arrow::schema(fields), next, out);
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> stream_;
};

}  // namespace

std::unique_ptr<Reader> open_ipc_file(Bytes bytes) {
  return std::make_unique<IpcFileReader>(std::move(bytes));
}

std::unique_ptr<Reader> open_ipc_stream(Bytes bytes) {
  return std::make_unique<IpcStreamReader>(std::move(bytes));
}

}  // namespace lmprep::arrow_module
