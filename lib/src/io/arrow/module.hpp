// The seam between the library and the module in lib/arrow, which alone links Apache Arrow.
//
// The module is loaded when it is first needed. It opens no file: all bytes pass through the callbacks here,
// so the library's checks, stops and messages hold for them. Columns cross as Arrow's C structs. The module
// throws std::bad_alloc, std::length_error for a block that the machine cannot hold, and else
// std::runtime_error.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrow/c_data.hpp"

namespace lmprep::arrow_module {

enum class Container { parquet, ipc_file, ipc_stream };

struct Bytes {
  std::uint64_t size = 0;  ///< Unknown for a stream, which is read in order.
  /// Fills `out`, or returns false. No callback may throw.
  std::function<bool(std::uint64_t offset, std::span<char> out)> read;
  /// Whether a stream has no more bytes. It is asked only where the end mark may stand.
  std::function<bool()> has_ended;
};
using WriteBytes = std::function<bool(std::string_view bytes)>;

/// From a table to a column, or on to a field of a struct: the number of a child at each step.
using ColumnPath = std::vector<int>;

struct Selection {
  std::vector<ColumnPath> columns;
  /// Parquet's row groups. IPC has none, and is read whole.
  std::size_t first_group = 0;
  std::size_t end_group = SIZE_MAX;
  /// What a batch from Parquet should take.
  std::size_t batch_bytes = std::size_t{1} << 18;
  /// Row groups among those that are not read, in order.
  std::vector<std::size_t> groups_left_out = {};

  bool leaves_out(std::size_t group) const { return std::ranges::binary_search(groups_left_out, group); }
};

/// A number, a boolean as 0 or 1, or a string.
struct Bound {
  long double number = 0;
  std::string text = {};
};

/// What a footer tells of a column's values in one row group, which may be nothing.
struct Statistics {
  bool has_only_nulls = false;
  /// Whether all values but nulls and NaN lie from `least` to `most`.
  bool has_bounds = false;
  Bound least = {};
  Bound most = {};
};

class Reader {
 public:
  virtual ~Reader() = default;
  virtual void get_schema(ArrowSchema* out) const = 0;
  /// The rows in each of Parquet's row groups.
  virtual std::vector<std::uint64_t> group_rows() const = 0;
  virtual Statistics statistics(std::size_t /*group*/, const ColumnPath& /*column*/) const { return {}; }
  /// A guess at the bytes of the largest page or batch, which is decoded whole. 0 if nothing tells.
  virtual std::uint64_t block_bytes(const Selection& selection) const = 0;
  /// The batches may have further columns, and their offsets have been checked. Thread-safe, but an IPC
  /// stream can be read only once.
  virtual void read(const Selection& selection, ArrowArrayStream* out) const = 0;
};

struct EncodedGroup {
  virtual ~EncodedGroup() = default;
};

class Writer {
 public:
  virtual ~Writer() = default;
  /// Moves the rows out, and makes one row group of them. Thread-safe.
  virtual std::unique_ptr<EncodedGroup> encode_group(ArrowArray* rows) const = 0;
  virtual void write_group(const EncodedGroup& group) = 0;
  virtual void finish() = 0;
};

struct CsvDialect {
  char separator = ',';
  bool has_quotes = true;
};

struct CsvCell {
  std::string_view text;
  bool is_quoted = false;
};

/// Rows of a CSV. An empty line is a row of empty cells.
struct CsvBlock {
  /// A row of another width, which has no cells here.
  struct OddRow {
    std::size_t number = 0;  ///< Among all rows, from 0.
    std::size_t width = 0;
    std::size_t bytes = 0;  ///< Without its line end.
  };

  std::size_t width = 0;
  std::vector<CsvCell> cells;  ///< Row by row.
  std::vector<OddRow> odd_rows;
  std::shared_ptr<const void> memory;  ///< Of the cells' texts.
};

struct Module {
  const char* version;  ///< lmprep's.
  std::unique_ptr<Reader> (*open)(Container container, Bytes bytes);
  /// Moves the schema out.
  std::unique_ptr<Writer> (*create_parquet)(ArrowSchema* schema, WriteBytes write);
  /// The bytes that the whole rows of a text take. Both of these are thread-safe.
  std::size_t (*whole_csv_rows)(std::string_view text, CsvDialect dialect);
  /// Parses the rows that have a line end. Without a `width`, it parses only the first.
  CsvBlock (*parse_csv)(std::string_view text, CsvDialect dialect, std::optional<std::size_t> width);
};

/// The module's one exported symbol, which is a Module.
inline constexpr const char* kSymbol = "lmprep_arrow_module";

/// Thread-safe. If there is no module, the error names `path` and says how to get one.
const Module& load(const std::string& path);

}  // namespace lmprep::arrow_module
