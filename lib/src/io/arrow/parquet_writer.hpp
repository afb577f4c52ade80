#pragma once

#include <exception>
#include <memory>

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
  ~ParquetWriter();

  /// Writes one row group. The columns have one length, and their buffers are free again after the call.
  void write_group(const std::vector<ArrowValues>& columns);
  void finish();

 private:
  bool append(std::string_view bytes) noexcept;
  void guarded(const std::function<void()>& call) const;

  OutputFile& file_;
  bool is_abandoned_ = false;
  std::exception_ptr failure_;
  std::unique_ptr<arrow_module::Writer> writer_;
};

}  // namespace lmprep
