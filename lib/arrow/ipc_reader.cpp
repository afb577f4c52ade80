#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <string>
#include <string_view>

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

constexpr std::string_view kIpcFileStart("ARROW1\0\0", 8);
/// After the footer stand its size and `ARROW1`.
constexpr std::uint64_t kIpcTrailerBytes = 10;

template <class T>
T number_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || sizeof(T) > bytes.size() - offset) throw_failure("the footer is invalid");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// Where the last of the batches and dictionaries that a footer lists ends. Arrow's reader does not tell.
///
/// The footer is a FlatBuffers table. Its third and fourth fields are lists of blocks, each of which is an
/// offset, the size of a message's metadata and that of its body, at every eighth byte.
std::uint64_t end_of_ipc_blocks(std::string_view footer) {
  constexpr std::uint64_t kBlockBytes = 24;
  const std::int64_t table = number_at<std::uint32_t>(footer, 0);
  const std::uint64_t field_offsets = table - number_at<std::int32_t>(footer, table);
  std::uint64_t end = kIpcFileStart.size();
  for (const std::uint64_t field : {2, 3}) {
    const std::uint64_t entry = 4 + 2 * field;  // after the sizes of these entries and of the table
    if (entry >= number_at<std::uint16_t>(footer, field_offsets)) continue;
    const std::uint16_t offset = number_at<std::uint16_t>(footer, field_offsets + entry);
    if (offset == 0) continue;
    const std::uint64_t list = table + offset + number_at<std::uint32_t>(footer, table + offset);
    const std::uint32_t blocks = number_at<std::uint32_t>(footer, list);
    for (std::uint32_t number = 0; number < blocks; ++number) {
      const std::uint64_t block = list + sizeof blocks + number * kBlockBytes;
      const auto start = number_at<std::uint64_t>(footer, block);
      const auto metadata_bytes = number_at<std::uint32_t>(footer, block + 8);
      const auto body_bytes = number_at<std::uint64_t>(footer, block + 16);
      end = std::max(end, start + metadata_bytes + body_bytes);
    }
  }
  return end;
}

/// For a file that Arrow has opened, so that its footer's size is sound.
void refuse_joined_ipc_files(const Bytes& bytes) {
  const std::uint64_t trailer = bytes.size - kIpcTrailerBytes;
  const auto footer_bytes = number_at<std::uint32_t>(read_bytes(bytes, trailer, kIpcTrailerBytes), 0);
  const std::string footer = read_bytes(bytes, trailer - footer_bytes, footer_bytes);
  refuse_joined_files(bytes, end_of_ipc_blocks(footer) + footer_bytes + kIpcTrailerBytes, kIpcFileStart);
}

class IpcFileReader : public Reader {
 public:
  explicit IpcFileReader(Bytes bytes) : bytes_(std::move(bytes)) {
    const auto file = open({});
    schema_ = file->schema();
    batches_ = file->num_record_batches();
    refuse_joined_ipc_files(bytes_);
  }

  void get_schema(ArrowSchema* out) const override { check(arrow::ExportSchema(*schema_, out)); }
  std::vector<std::uint64_t> group_rows() const override { return {}; }
  std::uint64_t block_bytes(const Selection& /*selection*/) const override {
    constexpr std::uint64_t kUsualCompression = 2;
    return kUsualCompression * bytes_.size / std::max(batches_, 1);
  }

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
  int batches_ = 0;
};

class IpcStreamReader : public Reader {
 public:
  explicit IpcStreamReader(Bytes bytes)
      : has_ended_(bytes.has_ended),
        stream_(value_of(
            arrow::ipc::RecordBatchStreamReader::Open(make_stream(std::move(bytes)), ipc_options()))) {}

  void get_schema(ArrowSchema* out) const override { check(arrow::ExportSchema(*stream_->schema(), out)); }
  std::vector<std::uint64_t> group_rows() const override { return {}; }
  std::uint64_t block_bytes(const Selection& /*selection*/) const override { return 0; }

  void read(const Selection& selection, ArrowArrayStream* out) const override {
    const std::vector<int> columns = top_columns(selection);
    arrow::FieldVector fields;
    for (const int column : columns) fields.push_back(stream_->schema()->field(column));
    const auto next = [stream = stream_, has_ended = has_ended_, columns]() -> Batch {
      if (has_ended()) return nullptr;  // the end mark is optional
      const Batch batch = value_of(stream->Next());
      return batch ? value_of(batch->SelectColumns(columns)) : nullptr;
    };
    export_batches(arrow::schema(fields), next, out);
  }

 private:
  std::function<bool()> has_ended_;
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
