#include "io/output_file.hpp"

namespace lmprep {
namespace {

/// Below this, bringing pages in and giving them up costs more than a write call.
constexpr std::size_t kSmallestMappedWrite = kMiB;
/// A mapping's pages are zeroed before they are filled, which fewer writers than this do not make up for.
constexpr std::size_t kLeastMappedWriters = 4;

}  // namespace

void OutputFile::reserve(std::uint64_t bytes, std::size_t writers) {
  const bool reserved = file_.reserve(0, bytes);
  const bool would_queue = writers >= kLeastMappedWriters && bytes >= 2 * kSmallestMappedWrite;
  if (reserved && would_queue) mapped_ = os::MappedWrites::of(file_, bytes);
}

void OutputFile::write_at(std::uint64_t offset, std::string_view bytes) {
  digester_.add(offset, bytes);
  const bool may_map = mapped_ && bytes.size() >= kSmallestMappedWrite;
  if (may_map && mapped_->try_write(offset, bytes)) return;
  file_.write_at(offset, bytes);
}

void OutputFile::append(std::string_view bytes) {
  write_at(appended_, bytes);
  appended_ += bytes.size();
}

void OutputFile::close() {
  digest_ = digester_.finish();
  mapped_.reset();
  if (sync_) file_.sync();
  file_.close();
}

void copy_into(OutputFile& output, std::uint64_t offset, const FileRange& source,
               const ParallelFor& parallel_for) {
  source.for_each_piece(
      parallel_for, [&](std::uint64_t at, std::string_view bytes) { output.write_at(offset + at, bytes); });
}

}  // namespace lmprep
