#include "jobs/select/dealt_rows.hpp"

#include <atomic>
#include <string>

#include "io/path.hpp"
#include "jobs/select/choice/outcome.hpp"
#include "output/gather/buckets.hpp"
#include "stages/partitions.hpp"

namespace lmprep {
namespace {

constexpr const char* kBucketsFile = "buckets";
/// It has a partition for each part.
constexpr const char* kBucketIndexFile = "bucket-index";

void send_bucket_index(const RunningTask& running, const BucketLayout& layout,
                       std::span<const std::atomic<std::uint64_t>> checksums) {
  std::vector<std::string> by_part;
  for (std::size_t part = 0; part + 1 < layout.first_windows.size(); ++part) {
    std::vector<BucketEntry> entries;
    for (std::size_t window = layout.first_windows[part]; window < layout.first_windows[part + 1]; ++window)
      entries.push_back(
          {layout.starts[window], layout.starts[window + 1] - layout.starts[window], checksums[window]});
    by_part.push_back(pack_arrays(entries));
  }
  write_partitions(running.create(kBucketIndexFile), by_part);
}

}  // namespace

void deal_rows(const RunningTask& running, const SelectPlan& plan, const BlockSource& choice) {
  const std::size_t task = running.task.shard;
  const BucketLayout layout = BucketLayout::receive(choice, task);
  std::vector<std::atomic<std::uint64_t>> checksums(layout.starts.size());
  OutputFile& buckets = running.create(kBucketsFile);
  buckets.reserve(layout.starts.back());
  const auto store = [&](std::size_t window, std::uint64_t offset, std::string_view rows) {
    checksums[window] += checksum_of_bucket(rows, plan.form()).value();
    buckets.write_at(offset, rows);
  };
  scatter_rows(running.job, {plan.set(), choice, channel_of(Sent::picks, task), layout.starts, store});
  buckets.close();
  send_bucket_index(running, layout, checksums);
}

DealtRows::DealtRows(const RunningTask& running, const RowForm& form, std::size_t part)
    : ledger_(running.ledger),
      form_(form),
      entries_(running.records(Stage::deal).size()),
      scratch_(running.job.workers()) {
  running.job.workers().for_each(entries_.size(), [&](std::size_t task) {
    unpack_arrays(ledger_.checked_partition(Stage::deal, task, kBucketIndexFile, part), entries_[task]);
  });
}

void DealtRows::fill(std::size_t window, std::uint64_t rows, WindowWriter& writer) {
  Scratch& scratch = scratch_.local();
  std::uint64_t bytes = 0;
  for (const std::vector<BucketEntry>& entries : entries_) bytes += entries.at(window).bytes;
  scratch.bucket.clear();
  scratch.bucket.reserve(bytes);
  for (std::size_t task = 0; task < entries_.size(); ++task) {
    const BucketEntry& entry = entries_[task][window];
    if (entry.bytes != 0) read(task, entry, scratch.bucket.extend(entry.bytes));
  }
  write_bucket(bytes_of(scratch.bucket), rows, form_, scratch.offsets, writer);
}

void DealtRows::read(std::size_t task, const BucketEntry& entry, std::span<char> out) const {
  const std::string path = join_path(ledger_.output_of(Stage::deal, task), kBucketsFile);
  const std::optional<os::Status> found = os::status(path);
  if (found && found->size >= entry.offset + entry.bytes) {
    os::File::open(path).read_at(entry.offset, out);
    if (checksum_of_bucket(bytes_of(out), form_) == entry.checksum) return;
  }
  ledger_.fail_damaged(Stage::deal, task, path);
}

}  // namespace lmprep
