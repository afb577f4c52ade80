#include "io/arrow/table_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <functional>
#include <mutex>

#include "base/bytes.hpp"
#include "lmprep/error.hpp"

namespace lmprep {
namespace {

OpenInput open_local_table(const std::string& path) {
  const FileRange range(os::File::open(path));
  return {stream_range(range, {}), range};
}

}  // namespace

std::optional<TableContainer> table_container(std::string_view head) {
  using namespace std::string_view_literals;
  // Text may begin with "PAR1" too, but not with control characters after it.
  const auto is_binary = [](char c) { return c == '\0' || c == '\x15'; };
  if (head.starts_with("PAR1") && std::ranges::any_of(head, is_binary)) return TableContainer::parquet;
  if (head.starts_with("ARROW1\0"sv)) return TableContainer::ipc_file;
  // A stream starts with the length of its schema, which is padded to eight bytes.
  if (!head.starts_with("\xFF\xFF\xFF\xFF") || head.size() < 8) return std::nullopt;
  const auto length = load<std::uint32_t>(head.data() + 4);
  if (length % 8 == 0 && length < 64 * kMiB) return TableContainer::ipc_stream;
  return std::nullopt;
}

/// Gives the module its bytes, and turns its failures into Errors. An exception of ours must not pass through
/// Arrow, so it waits here until the module has failed in turn.
class TableFile::Access {
 public:
  Access(TableContainer container, OpenInput input, std::string name)
      : container_(container), input_(std::move(input)), name_(std::move(name)) {
    if (is_stream()) return;
    if (!input_.range) {
      throw Error(
          ErrorKind::data,
          fmt::format("{} is read from its end, which a pipe or a compressed file does not allow; save "
                      "or unpack it as a file of its own",
                      kind()),
          name_);
    }
    // Both formats end as they start.
    const std::string_view magic = container == TableContainer::parquet ? "PAR1" : "ARROW1";
    std::string last(magic.size(), '\0');
    if (size() >= 2 * magic.size()) input_.range->read_at(size() - last.size(), last);
    if (last != magic) throw truncated();
  }

  std::uint64_t size() const { return input_.range ? input_.range->size() : 0; }
  std::uint64_t stored_bytes_read() const { return stored_bytes_read_; }

  bool read(std::uint64_t offset, std::span<char> out) noexcept {
    try {
      if (is_stream()) {
        if (input_.stream.read(out) != out.size()) throw truncated();
        stored_bytes_read_ = input_.stream.source().stored_bytes_read();
      } else {
        input_.range->read_at(offset, out);
        stored_bytes_read_ += out.size();
      }
      return true;
    } catch (...) {
      note_failure();
      return false;
    }
  }

  /// After a failure it says no, so that the module reads on and fails in turn.
  bool has_ended() noexcept {
    try {
      lacks_end_mark_ = input_.stream.peek(1).empty();
    } catch (...) {
      note_failure();
    }
    return lacks_end_mark_;
  }

  bool lacks_end_mark() const { return lacks_end_mark_; }

  void check_end() {
    rethrow_failure();
    if (input_.range) input_.range->check_unchanged();
    if (!is_stream() || input_.stream.peek(1).empty()) return;
    throw Error(ErrorKind::data,
                "data follows the end of the Arrow stream; give each stream as a file of its own", name_);
  }

  template <class Call>
  auto guarded(Call call) {
    try {
      return call();
    } catch (const std::length_error& error) {
      fail(EFBIG, error.what());
    } catch (const std::runtime_error& error) {
      fail(EIO, error.what());
    }
  }

  [[noreturn]] void fail(int code, const std::string& cause) {
    rethrow_failure();
    if (code == ENOMEM) throw std::bad_alloc();
    if (code == EFBIG) {
      throw Error(
          ErrorKind::data,
          fmt::format("{} takes more memory than this machine has; unless the file is damaged, write it "
                      "again in smaller ones",
                      container_ == TableContainer::parquet ? "a page" : "a batch"),
          name_);
    }
    throw Error(ErrorKind::data,
                fmt::format("{} cannot be read ({}); if it is damaged, fetch it again", kind(),
                            cause.substr(0, cause.find('\n'))),
                name_);
  }

 private:
  void note_failure() {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }

  void rethrow_failure() {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

  bool is_stream() const { return container_ == TableContainer::ipc_stream; }

  std::string_view kind() const {
    if (is_stream()) return "the Arrow stream";
    return container_ == TableContainer::parquet ? "the Parquet file" : "the Arrow file";
  }

  Error truncated() const {
    return {ErrorKind::data, fmt::format("{} is truncated; fetch it again", kind()), name_};
  }

  TableContainer container_;
  OpenInput input_;
  std::string name_;
  std::atomic<std::uint64_t> stored_bytes_read_ = 0;
  std::atomic<bool> lacks_end_mark_ = false;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

TableFile::TableFile(TableContainer container, OpenInput input, const std::string& name)
    : access_(std::make_shared<Access>(container, std::move(input), name)) {
  const arrow_module::Module& module = arrow_module::load(name);
  const auto read = [access = access_](std::uint64_t offset, std::span<char> out) {
    return access->read(offset, out);
  };
  access_->guarded([&] {
    reader_ = module.open(container, {access_->size(), read, std::bind_front(&Access::has_ended, access_)});
    reader_->get_schema(schema_->get());
    group_rows_ = reader_->group_rows();
  });
}

TableFile::TableFile(const std::string& path)
    : TableFile(TableContainer::parquet, open_local_table(path), path) {}

RecordBatches TableFile::read(const TableSelection& selection) const {
  Owned<ArrowArrayStream> stream;
  access_->guarded([&] { reader_->read(selection, stream.get()); });
  RecordBatches batches =
      batches_of(std::move(stream),
                 [access = access_](int code, const std::string& cause) { access->fail(code, cause); });
  batches.next = [access = access_, next = std::move(batches.next)] {
    Owned<ArrowArray> batch = next();
    if (!batch) access->check_end();
    return batch;
  };
  return batches;
}

std::uint64_t TableFile::block_bytes(const TableSelection& selection) const {
  return access_->guarded([&] { return reader_->block_bytes(selection); });
}

arrow_module::Statistics TableFile::statistics(std::size_t group, const ColumnPath& column) const {
  return access_->guarded([&] { return reader_->statistics(group, column); });
}

bool TableFile::lacks_end_mark() const { return access_->lacks_end_mark(); }

std::uint64_t TableFile::size() const { return access_->size(); }

std::uint64_t TableFile::stored_bytes_read() const { return access_->stored_bytes_read(); }

}  // namespace lmprep
