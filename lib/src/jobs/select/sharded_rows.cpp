#include "jobs/select/sharded_rows.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include "io/path.hpp"
#include "output/gather/buckets.hpp"
#include "output/gather/gather.hpp"
#include "stages/partitions.hpp"

namespace lmprep {
namespace {

// Files of `reduce`, with a partition for each:
constexpr const char* kOutcomeFile = "outcome";             // array of the outcome
constexpr const char* kOrdersFile = "orders";               // part
constexpr const char* kUsesFile = "uses";                   // task of `deal`
constexpr const char* kBucketStartsFile = "bucket-starts";  // task of `deal`
constexpr const char* kPiecesFile = "pieces";               // list of picks, in either of those
// Files of `deal`. The index has a partition for each part.
constexpr const char* kBucketsFile = "buckets";
constexpr const char* kBucketIndexFile = "bucket-index";

/// Where a task of `deal` has put its rows of one window.
struct BucketEntry {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

template <class T>
std::vector<T> read_values(const Ledger& ledger, Stage stage, std::size_t task, const char* file,
                           std::size_t partition) {
  std::vector<T> values;
  append_values(ledger.checked_partition(stage, task, file, partition), values);
  return values;
}

void send_outcome(const RunningTask& running, const Outcome& outcome) {
  std::vector<std::string_view> arrays;
  Outcome::for_each_array(outcome, [&](const auto& array) { arrays.push_back(bytes_of(array)); });
  write_partitions(running.create(kOutcomeFile), arrays);
}

/// The pieces that one task's picks name. The picks are changed to count within those.
template <class Item, class PickOf>
std::string extract_pieces(std::span<Item> items, PickOf pick_of, const RowPieces& all) {
  RowPieces own;
  for (Item& item : items) {
    std::uint64_t& pick = std::invoke(pick_of, item);
    if (is_piece(pick)) pick = own.add(all[pick]);
  }
  return std::string(bytes_of(own.all()));
}

RowPieces receive_pieces(const Ledger& ledger, std::size_t partition) {
  return RowPieces(read_values<RowPiece>(ledger, Stage::reduce, 0, kPiecesFile, partition));
}

void send_orders(const RunningTask& running, Choice& choice) {
  std::vector<std::string_view> orders;
  std::vector<std::string> pieces;
  std::uint64_t begin = 0;
  for (const std::uint64_t end : choice.part_ends) {
    const std::span<std::uint64_t> own = std::span(choice.order).subspan(begin, end - begin);
    pieces.push_back(extract_pieces(own, std::identity(), choice.sizes.pieces()));
    orders.push_back(bytes_of(own));
    begin = end;
  }
  write_partitions(running.create(kOrdersFile), orders);
  write_partitions(running.create(kPiecesFile), pieces);
}

/// A use is one place of a row in the output. They are sorted by row, so a shard's lie together.
void send_uses(const RunningTask& running, const SelectPlan& plan, const Choice& choice) {
  const std::size_t shards = running.ledger.summary().shards;
  const Windows& windows = choice.outcome.windows;
  const RowOrder order = choice.row_order(running.job, plan);
  Buffer<RowUse> all = list_uses(order, windows);
  std::span<RowUse> rest(all);
  std::vector<std::string> pieces;
  std::vector<std::string_view> uses;
  std::vector<std::string> bucket_starts;
  for (std::size_t shard = 0; shard < shards; ++shard) {
    const std::uint64_t end_row = choice.outcome.unit_starts[first_unit_of_shard(plan, shard + 1, shards)];
    const RowUse* end = first_use_from(rest, choice.sizes.pieces(), end_row);
    const std::span<RowUse> own = rest.first(static_cast<std::size_t>(end - rest.data()));
    rest = rest.subspan(own.size());
    const std::vector<std::uint64_t> starts = place_buckets(own, order, windows.count());
    pieces.push_back(extract_pieces(own, &RowUse::pick, choice.sizes.pieces()));
    uses.push_back(bytes_of(own));
    bucket_starts.emplace_back(bytes_of(starts));
  }
  write_partitions(running.create(kUsesFile), uses);
  write_partitions(running.create(kPiecesFile), pieces);
  write_partitions(running.create(kBucketStartsFile), bucket_starts);
}

/// `starts` and `checksums` are those of this task's buckets, by window.
void send_bucket_index(const RunningTask& running, const SelectPlan& plan, const Windows& windows,
                       std::span<const std::uint64_t> starts,
                       std::span<const std::atomic<std::uint64_t>> checksums) {
  std::vector<std::string> by_part(plan.splits() * plan.parts);
  for (std::size_t part = 0; part < by_part.size(); ++part) {
    const WindowRange range = windows.of_part(part);
    for (std::size_t window = range.begin; window < range.end; ++window) {
      const BucketEntry entry{.offset = starts[window],
                              .bytes = starts[window + 1] - starts[window],
                              .checksum = checksums[window]};
      by_part[part] += bytes_of(std::array{entry});
    }
  }
  write_partitions(running.create(kBucketIndexFile), by_part);
}

/// Fills the windows of one part from the buckets that all tasks of `deal` have left. It reads only its
/// own buckets, so each has a checksum of its own. fill() is thread-safe.
class ScatteredRows {
 public:
  ScatteredRows(const RunningTask& running, const RowForm& form, const Windows& windows, std::size_t part)
      : ledger_(running.ledger),
        form_(form),
        windows_(windows),
        first_window_(windows.of_part(part).begin),
        entries_(running.records(Stage::deal).size()),
        scratch_(running.job.workers()) {
    running.job.workers().for_each(entries_.size(), [&](std::size_t task) {
      entries_[task] = read_values<BucketEntry>(ledger_, Stage::deal, task, kBucketIndexFile, part);
    });
  }

  void fill(std::size_t window, WindowWriter& writer) {
    Scratch& scratch = scratch_.local();
    std::uint64_t bytes = 0;
    for (const std::vector<BucketEntry>& entries : entries_)
      bytes += entries.at(window - first_window_).bytes;
    scratch.bucket.clear();
    scratch.bucket.reserve(bytes);
    for (std::size_t task = 0; task < entries_.size(); ++task) {
      const BucketEntry& entry = entries_[task][window - first_window_];
      if (entry.bytes != 0) read(task, entry, scratch.bucket.extend(entry.bytes));
    }
    write_bucket(bytes_of(scratch.bucket), windows_.amount(window).rows, form_, scratch.offsets, writer);
  }

 private:
  struct Scratch {
    Buffer<char> bucket;
    Buffer<std::uint64_t> offsets;
  };

  void read(std::size_t task, const BucketEntry& entry, std::span<char> out) const {
    const std::string path = join_path(ledger_.output_of(Stage::deal, task), kBucketsFile);
    const std::optional<os::Status> found = os::status(path);
    if (found && found->size >= entry.offset + entry.bytes) {
      os::File::open(path).read_at(entry.offset, out);
      if (checksum_of_bucket(bytes_of(out), form_) == entry.checksum) return;
    }
    ledger_.fail_damaged(Stage::deal, task, path);
  }

  const Ledger& ledger_;
  const RowForm& form_;
  const Windows& windows_;
  std::size_t first_window_;
  std::vector<std::vector<BucketEntry>> entries_;  ///< By task, and then by window.
  PerWorker<Scratch> scratch_;
};

}  // namespace

std::size_t first_unit_of_shard(const SelectPlan& plan, std::size_t shard, std::size_t shards) {
  return plan.set().units.size() * shard / shards;
}

void send_choice(const RunningTask& running, const SelectPlan& plan, Choice choice) {
  send_outcome(running, choice.outcome);
  if (plan.options.shuffle) {
    send_uses(running, plan, choice);
  } else {
    send_orders(running, choice);
  }
}

Outcome receive_outcome(const Ledger& ledger) {
  ledger.record(Stage::reduce, 0);  // throws unless it is done
  Outcome outcome;
  std::size_t partition = 0;
  Outcome::for_each_array(outcome, [&](auto& array) {
    array.clear();
    append_values(ledger.checked_partition(Stage::reduce, 0, kOutcomeFile, partition++), array);
  });
  return outcome;
}

void scatter_shard(const RunningTask& running, const SelectPlan& plan, const Outcome& outcome) {
  const std::size_t shard = running.task.shard;
  const auto uses = read_values<RowUse>(running.ledger, Stage::reduce, 0, kUsesFile, shard);
  const auto starts = read_values<std::uint64_t>(running.ledger, Stage::reduce, 0, kBucketStartsFile, shard);
  std::vector<std::atomic<std::uint64_t>> checksums(outcome.windows.count());
  OutputFile& buckets = running.create(kBucketsFile);
  buckets.reserve(starts.back());
  const auto store = [&](std::size_t window, std::uint64_t offset, std::string_view rows) {
    checksums[window] += checksum_of_bucket(rows, plan.form()).value();
    buckets.write_at(offset, rows);
  };
  const RowPieces pieces = receive_pieces(running.ledger, shard);
  scatter_rows(running.job, {plan.set(), outcome.unit_starts, uses, pieces, starts, store});
  buckets.close();
  send_bucket_index(running, plan, outcome.windows, starts, checksums);
}

std::vector<EncodedPart> gather_part(const RunningTask& running, const SelectPlan& plan,
                                     const Outcome& outcome, std::size_t split) {
  const Windows& windows = outcome.windows;
  const std::size_t part = split * plan.parts + running.task.shard;
  PartWriter writer(running.job, plan.set(), windows, part, plan.outputs[split], running.output);
  if (plan.options.shuffle) {
    ScatteredRows rows(running, plan.form(), windows, part);
    return writer.write(std::bind_front(&ScatteredRows::fill, &rows));
  }
  const auto order = read_values<std::uint64_t>(running.ledger, Stage::reduce, 0, kOrdersFile, part);
  const std::uint64_t first_position = windows.starts[windows.of_part(part).begin].rows;
  const RowPieces pieces = receive_pieces(running.ledger, part);
  StreamedRows rows(running.job, plan.set(), outcome.unit_starts, windows, order, pieces, first_position);
  return writer.write(std::bind_front(&StreamedRows::fill, &rows));
}

}  // namespace lmprep
