#pragma once

#include <exception>
#include <memory>

#include "base/parallel_for.hpp"
#include "io/arrow/module.hpp"
#include "io/output_file.hpp"

namespace lmprep {

/// Writes Parquet with zstd and page checksums. The same rows in the same groups give the same bytes, as long
/// as Arrow's version is the same. For one thread at a time; several files can be written at once.
class ParquetWriter {
 public:
  /// `file` must outlive this, and the caller closes it after finish().
  ParquetWriter(OutputFile& file, const std::vector<ArrowType>& columns);
  ParquetWriter(const ParquetWriter&) = delete;
  ParquetWriter& operator=(const ParquetWriter&) = delete;

  /// Encodes row groups in parallel, and writes them in order. A group's columns have one length.
  void write_groups(const std::vector<std::vector<ArrowValues>>& groups, const ParallelFor& parallel_for);
  void finish();

 private:
  bool append(std::string_view bytes) noexcept;
  void guarded(const std::function<void()>& call) const;

  OutputFile& file_;
  std::exception_ptr failure_;
  std::unique_ptr<arrow_module::Writer> writer_;
};

}  // namespace lmprep
