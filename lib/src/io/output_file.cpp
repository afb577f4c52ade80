#include "io/output_file.hpp"

namespace lmprep {

void copy_into(OutputFile& output, std::uint64_t offset, const FileRange& source,
               const ParallelFor& parallel_for) {
  source.for_each_piece(
      parallel_for, [&](std::uint64_t at, std::string_view bytes) { output.write_at(offset + at, bytes); });
}

}  // namespace lmprep
