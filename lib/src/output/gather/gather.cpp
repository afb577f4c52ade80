#include "output/gather/gather.hpp"

#include <algorithm>

#include "output/gather/buckets.hpp"

namespace lmprep {

StreamedRows::StreamedRows(Job& job, const RowSet& set, std::span<const std::uint64_t> unit_starts,
                           const Windows& windows, std::span<const std::uint64_t> order,
                           const RowPieces& pieces, std::uint64_t first)
    : unit_starts_(unit_starts),
      windows_(windows),
      order_(order),
      pieces_(pieces),
      first_(first),
      readers_(job.workers(),
               [&set] {
                 return std::make_unique<RowReader>(set, RowReader::Ids::checked_before,
                                                    RowReader::Tags::read);
               }),
      pickers_(job.workers(), [&] { return std::make_unique<RowPicker>(set.form, pieces); }) {}

void StreamedRows::fill(std::size_t window, WindowWriter& writer) {
  std::span<const std::uint64_t> wanted =
      order_.subspan(windows_.starts[window].rows - first_, windows_.amount(window).rows);
  RowPicker& picker = pickers_.local();
  while (!wanted.empty()) {
    const std::size_t unit = part_holding(unit_starts_, pieces_.row_of(wanted.front()));
    std::uint64_t number = unit_starts_[unit];
    readers_.local().read(unit, [&](const Row& row) {
      for (; !wanted.empty() && pieces_.row_of(wanted.front()) == number; wanted = wanted.subspan(1))
        writer.add(picker.take(row, wanted.front()));
      ++number;
    });
    if (number != unit_starts_[unit + 1]) throw changed_rows_error();
  }
}

BucketedRows::BucketedRows(Job& job, const RowSet& set, const RowOrder& order, const Windows& windows,
                           Staging& staging)
    : form_(set.form), windows_(windows), scratch_(job.workers()) {
  const Buffer<RowUse> uses = list_uses(order, windows);
  starts_ = place_buckets(uses, order, windows.count());
  const std::uint64_t bytes = starts_.back();
  Scattering scattering{set, order.unit_starts, uses, order.sizes.pieces(), starts_};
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

void BucketedRows::fill(std::size_t window, WindowWriter& writer) {
  Scratch& scratch = scratch_.local();
  const std::uint64_t bytes = starts_[window + 1] - starts_[window];
  if (file_) {
    scratch.bucket.resize(bytes);
    file_->read_at(starts_[window], scratch.bucket);
  }
  const char* rows = file_ ? scratch.bucket.data() : &memory_[starts_[window]];
  write_bucket({rows, bytes}, windows_.amount(window).rows, form_, scratch.offsets, writer);
}

}  // namespace lmprep
