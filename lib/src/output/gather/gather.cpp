#include "output/gather/gather.hpp"

#include <algorithm>

namespace lmprep {

StreamedRows::StreamedRows(Job& job, const RowSet& set, const BlockSource& lists, std::size_t channel)
    : lists_(lists.list(channel)),
      readers_(job.workers(), [&] { return std::make_unique<PickReader>(set, lists, job.stop()); }) {}

void StreamedRows::fill(std::size_t window, std::uint64_t /*rows*/, WindowWriter& writer) {
  readers_.local().read(lists_.at(window),
                        [&](const Row& row, const WindowPlace* /*place*/) { writer.add(row); });
}

BucketedRows::BucketedRows(Job& job, Scattering scattering, Staging& staging)
    : form_(scattering.set.form),
      starts_(scattering.bucket_starts.begin(), scattering.bucket_starts.end()),
      scratch_(job.workers()) {
  const std::uint64_t bytes = starts_.back();
  if (bytes <= std::min<std::uint64_t>(job.budget().total_bytes / 4, kGiB)) {
    memory_.resize(bytes);
    scattering.buffer_bytes = 4 * kKiB;  // all of them stay in the cache
  } else {
    file_ = staging.create_temporary();
    file_->reserve(0, bytes);
  }
  scattering.store = [&](std::size_t /*window*/, std::uint64_t offset, std::string_view rows) {
    if (file_) return file_->write_at(offset, rows);
    rows.copy(&memory_[offset], rows.size());
  };
  scatter_rows(job, scattering);
  if (file_) file_->flush();
}

void BucketedRows::fill(std::size_t window, std::uint64_t rows, WindowWriter& writer) {
  Scratch& scratch = scratch_.local();
  const std::uint64_t bytes = starts_[window + 1] - starts_[window];
  if (file_) {
    scratch.bucket.resize(bytes);
    file_->read_at(starts_[window], scratch.bucket);
  }
  const char* bucket = file_ ? scratch.bucket.data() : &memory_[starts_[window]];
  write_bucket({bucket, bytes}, rows, form_, scratch.offsets, writer);
}

}  // namespace lmprep
