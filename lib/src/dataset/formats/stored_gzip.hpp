#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/output_file.hpp"

namespace lmprep {

/// Writes a gzip file whose blocks are stored, not compressed. What a compressor writes depends on its
/// version and on the processor, and lmprep's bytes must not.
class StoredGzip {
 public:
  /// The caller closes the file after finish().
  explicit StoredGzip(OutputFile& file);

  void append(std::string_view text);
  void finish();

 private:
  void write_block(bool is_last);

  OutputFile& file_;
  std::string block_;
  std::uint32_t checksum_ = 0;
  std::uint32_t text_bytes_ = 0;  ///< Modulo 2^32, as gzip has it.
};

}  // namespace lmprep
