// What the module's readers and its writer share.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/arrow/module.hpp"

namespace lmprep::arrow_module {

/// Throws one of the three exceptions of io/arrow/module.hpp, by what Arrow's message shows.
[[noreturn]] void throw_failure(const std::string& message);

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw_failure(status.message());
}

/// For Parquet's code, which also throws exceptions of its own.
template <class Call>
auto translating_failures(Call call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw_failure(error.what());
  }
}

template <class T>
T value_of(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// Takes from malloc, which the library's limits count, and refuses a block that is larger than the
/// machine's memory, as a damaged file may ask for.
arrow::MemoryPool* bounded_pool();

/// A cursor over `bytes`. Arrow reads at an offset under a cursor's lock, so each thread gets its own.
std::shared_ptr<arrow::io::RandomAccessFile> make_cursor(Bytes bytes);
std::shared_ptr<arrow::io::InputStream> make_stream(Bytes bytes);

std::string read_bytes(const Bytes& bytes, std::uint64_t offset, std::size_t size);

/// Throws for files that were joined with `cat`. The footer accounts for `described_bytes`, itself included,
/// and `seam` stands where a further file begins.
void refuse_joined_files(const Bytes& bytes, std::uint64_t described_bytes, std::string_view seam);

using Batch = std::shared_ptr<arrow::RecordBatch>;

/// `next` gives null at the end, and may throw. Each batch is validated, apart from its UTF-8.
void export_batches(std::shared_ptr<arrow::Schema> schema, std::function<Batch()> next,
                    ArrowArrayStream* out);

std::unique_ptr<Reader> open_parquet(Bytes bytes);
std::unique_ptr<Reader> open_ipc_file(Bytes bytes);
std::unique_ptr<Reader> open_ipc_stream(Bytes bytes);
std::unique_ptr<Writer> create_parquet(ArrowSchema* schema, WriteBytes write);
std::size_t whole_csv_rows(std::string_view text, CsvDialect dialect);
CsvBlock parse_csv(std::string_view text, CsvDialect dialect, std::optional<std::size_t> width);

}  // namespace lmprep::arrow_module
