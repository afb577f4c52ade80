// Parquet and Arrow IPC files, as batches of Arrow's C arrays.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrow/batches.hpp"
#include "io/arrow/module.hpp"
#include "io/input.hpp"

namespace lmprep {

using TableContainer = arrow_module::Container;
using TableSelection = arrow_module::Selection;
using arrow_module::ColumnPath;

/// What a file's first KiB shows it to be, if it is a table.
std::optional<TableContainer> table_container(std::string_view head);

/// An open table. All errors name the file. Copies share it, and all is thread-safe.
class TableFile {
 public:
  /// Nothing of `input` has been consumed. Only an IPC stream can do without its range.
  TableFile(TableContainer container, OpenInput input, const std::string& name);
  /// A Parquet file on disk.
  explicit TableFile(const std::string& path);

  /// A struct of all columns.
  const ArrowSchema& schema() const { return **schema_; }
  /// The rows in each of Parquet's row groups. IPC has none.
  const std::vector<std::uint64_t>& group_rows() const { return group_rows_; }
  arrow_module::Statistics statistics(std::size_t group, const ColumnPath& column) const;
  /// The batches may outlive this. They may have further columns, so look for the wanted ones by name. An
  /// IPC stream can be read only once.
  RecordBatches read(const TableSelection& selection) const;
  /// A guess at the bytes of the largest page or batch, which is decoded whole.
  std::uint64_t block_bytes(const TableSelection& selection) const;
  /// Whether an IPC stream that has been read ended after a batch, without its optional end mark.
  bool lacks_end_mark() const;
  /// 0 for a stream.
  std::uint64_t size() const;
  /// How far an IPC stream has been read, in the bytes as stored; for other files, all reads so far.
  std::uint64_t stored_bytes_read() const;

 private:
  class Access;

  std::shared_ptr<Access> access_;
  std::shared_ptr<const arrow_module::Reader> reader_;
  std::shared_ptr<Owned<ArrowSchema>> schema_ = std::make_shared<Owned<ArrowSchema>>();
  std::vector<std::uint64_t> group_rows_;
};

}  // namespace lmprep
