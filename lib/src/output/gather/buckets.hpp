// Rows in any order, with large sequential reads and writes only.
//
// The set is read once from its start to its end, and each row is *scattered* to the *bucket* of every window
// that it is in. The size of each bucket is known beforehand, so buckets lie end to end in one file, and
// workers fill them at the same time, a buffer at a time. A bucket fits in memory, where its rows are then
// put in order.
//
// The reads and writes get smaller as the output grows. With 256 MiB and two workers, they stay above 64 KiB
// up to about 4 GB of output, and that size grows with the square of the memory.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "output/gather/part_writer.hpp"
#include "run/job.hpp"

namespace lmprep {

/// The size of a bucket for about so many bytes of output.
std::uint64_t choose_bucket_bytes(const Budget& budget, std::uint64_t output_bytes);

struct Scattering {
  const RowSet& set;
  /// The PickLists on this channel say which rows go where.
  const BlockSource& lists;
  std::size_t channel;
  /// Where each window's bucket begins, and then where the last one ends.
  std::span<const std::uint64_t> bucket_starts;
  /// Takes whole rows of a window's bucket, and their offset among all buckets. It is called in parallel.
  std::function<void(std::size_t window, std::uint64_t offset, std::string_view rows)> store = {};
  /// The most that it gets at once, but for a longer row.
  std::uint64_t buffer_bytes = kMiB;
};

void scatter_rows(Job& job, const Scattering& scattering);

/// A sum over the rows, so that their order in the bucket does not matter. Nothing unless they are whole
/// rows. Here and below, `rows` is aligned to four bytes.
std::optional<std::uint64_t> checksum_of_bucket(std::string_view rows, const RowForm& form);

/// Writes a window from its whole bucket, which holds `count` rows. `offsets` is scratch space.
void write_bucket(std::string_view rows, std::uint64_t count, const RowForm& form,
                  Buffer<std::uint64_t>& offsets, WindowWriter& writer);

}  // namespace lmprep
