#include "lmprep/packed_loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "batch/batch_memory.hpp"
#include "batch/epoch_plan.hpp"
#include "batch/fingerprint.hpp"
#include "batch/opening.hpp"
#include "batch/order.hpp"
#include "batch/packed/packing.hpp"
#include "batch/rows.hpp"

namespace lmprep {
namespace {

constexpr std::size_t kPackedCellBytes = 3 * sizeof(std::int64_t);

/// Fills `ids` from `start` on, and `labels` with those of them that are trained on.
void read_chunk(const Dataset& dataset, packed::ChunkStart start, std::span<std::int64_t> ids,
                std::span<std::int64_t> labels) {
  std::size_t offset = start.offset;
  for (std::size_t sentence = start.sentence, done = 0; done < ids.size(); ++sentence) {
    const IntView whole = dataset[sentence];
    const std::size_t count = std::min(ids.size() - done, whole.size - offset);
    whole.subview(offset, count).copy_to(&ids[done]);
    if (dataset.has_mask()) dataset.mask(sentence).subview(offset, count).copy_to(&labels[done]);
    done += count;
    offset = 0;
  }
  if (dataset.has_mask()) {
    std::ranges::transform(ids, labels, labels.begin(), [](std::int64_t id, std::int64_t is_trained) {
      return is_trained != 0 ? id : PackedBatch::kNoLoss;
    });
  } else {
    std::ranges::copy(ids, labels.begin());
  }
  labels[0] = PackedBatch::kNoLoss;  // or the document before would be trained to predict it
}

Dataset open_for_packing(const PackedLoaderOptions& options, const TableCache& cache) {
  check_batch_shape(options.batch_size, options.sequence_length);
  check_rank(options.rank, options.world_size);
  require(!options.data.empty(), "data must name at least one dataset");
  return DatasetInternals::map(open_datasets(options.data, for_mapping()), options.delimiter, cache);
}

/// The rows are packed once. An epoch shuffles them all, and then leaves out those that have no trained
/// label, since a batch of them would have no loss. The other rows are thus TRL's.
class PackedPlanner final : public EpochPlanner<PackedBatch> {
 public:
  PackedPlanner(const PackedLoaderOptions& options, const std::stop_token& stop);

  EpochPlan<PackedBatch> plan(std::uint32_t epoch, const std::stop_token& stop) const override;
  std::optional<std::int64_t> delimiter() const override { return dataset_.delimiter(); }
  const PackingReport& report() const { return packing_.report(); }

 private:
  void collect_warnings();
  std::uint64_t fingerprint_with(const Order& order) const;
  /// Rows of padding follow the rows with these `numbers`, up to the batch's size.
  PackedBatch collate(std::span<const std::uint32_t> numbers) const;
  RowRuns locate(std::span<const std::uint32_t> numbers) const;

  PackedLoaderOptions options_;
  Dataset dataset_;
  packed::Packing packing_;
  std::uint64_t files_digest_;
  std::shared_ptr<BlockPool> pool_;
};

PackedPlanner::PackedPlanner(const PackedLoaderOptions& options, const std::stop_token& stop)
    : options_(options),
      dataset_(open_for_packing(options, cache_in(options.cache, warnings_, stop))),
      packing_(dataset_, options, cache_in(options.cache, warnings_, stop), stop),
      files_digest_(files_digest_of(std::span(&dataset_, 1))),
      pool_(std::make_shared<BlockPool>(kPackedCellBytes * options.batch_size * options.sequence_length)) {
  collect_warnings();
}

void PackedPlanner::collect_warnings() {
  append_warnings(dataset_, warnings_);
  const PackingReport& report = packing_.report();
  if (report.lost_tokens != 0) {
    const char* outcome = options_.overlong == Overlong::drop ? "dropped" : "truncated";
    warnings_.push_back(
        {fmt::format("{} of {} documents are longer than sequence_length and are {}, which loses {} "
                     "of {} tokens",
                     report.overlong_documents, report.documents, outcome, report.lost_tokens,
                     dataset_.tokens()),
         dataset_.prefixes().front()});
  }
  if (report.untrained_documents != 0) {
    warnings_.push_back({fmt::format("{} truncated documents have no token left to train on; raise "
                                     "sequence_length, or set overlong to 'drop'",
                                     report.untrained_documents),
                         dataset_.prefixes().front()});
  }
}

std::uint64_t PackedPlanner::fingerprint_with(const Order& order) const {
  Fingerprint fingerprint = packing_.fingerprint();
  fingerprint.add_bytes(bytes_of(order));
  return fingerprint.for_state();
}

EpochPlan<PackedBatch> PackedPlanner::plan(std::uint32_t epoch, const std::stop_token& stop) const {
  const EpochShuffle shuffle(epoch, options_.seed, options_.shuffle);
  const auto order = std::make_shared<Order>(shuffle.order_of(packing_.rows(), stop));
  ResumeKey key{.files_digest = files_digest_,
                .covers = "the data, sequence_length, overlong, pack, shuffle or the seed"};
  if (report().untrained_rows != 0) {
    std::vector<bool> is_untrained(packing_.rows());
    for (const std::uint32_t row : packing_.untrained_rows()) is_untrained[row] = true;
    key.older_fingerprint = fingerprint_with(*order);  // release 0.2 gave out those rows too
    for (std::uint32_t position = 0; position < order->size(); ++position) {
      if (is_untrained[(*order)[position]]) key.older_items_left_out.push_back(position);
    }
    std::erase_if(*order, [&](std::uint32_t row) { return is_untrained[row]; });
  }
  key.fingerprint = fingerprint_with(*order);

  const auto collate_rows = [this, order](ItemRange items) {
    return collate(std::span(*order).subspan(items.first, items.count));
  };
  const auto locate_rows = [this, order](ItemRange items) {
    return locate(std::span(*order).subspan(items.first, items.count));
  };
  return {.sampler = {.items = order->size(),
                      .per_rank = options_.batch_size,
                      .rank = options_.rank,
                      .world_size = options_.world_size,
                      .last_step = options_.drop_last ? LastStep::drop : LastStep::one_for_each_rank},
          .key = std::move(key),
          .collate = collate_rows,
          .locate = locate_rows,
          .skipped = options_.overlong == Overlong::drop ? report().overlong_documents : 0};
}

PackedBatch PackedPlanner::collate(std::span<const std::uint32_t> numbers) const {
  PackedBatch batch{.rows = options_.batch_size, .columns = options_.sequence_length, .cu_seqlens = {0}};
  BatchMemory memory(*pool_, batch.rows * batch.columns, kPackedCellBytes);
  batch.input_ids = memory.take<std::int64_t>();
  batch.labels = memory.take<std::int64_t>();
  batch.position_ids = memory.take<std::int64_t>();
  batch.memory = memory.block();

  const std::int64_t pad = options_.pad.value_or(dataset_.delimiter().value_or(0));
  std::size_t filled = 0;
  const auto end_document = [&](std::size_t length) {
    filled += length;
    batch.cu_seqlens.push_back(static_cast<std::int32_t>(filled));
    batch.max_length = std::max(batch.max_length, static_cast<std::int32_t>(length));
  };
  for (std::size_t row = 0; row < batch.rows; ++row) {
    const auto in_row =
        row < numbers.size() ? packing_.chunks_in(numbers[row]) : std::span<const std::uint32_t>();
    for (const std::uint32_t chunk : in_row) {
      const std::size_t length = packing_.length_of(chunk);
      read_chunk(dataset_, packing_.start_of(chunk), batch.input_ids.subspan(filled, length),
                 batch.labels.subspan(filled, length));
      end_document(length);
    }
    const std::size_t padding = (row + 1) * batch.columns - filled;
    if (padding == 0) continue;
    std::ranges::fill(batch.input_ids.subspan(filled, padding), pad);
    std::ranges::fill(batch.labels.subspan(filled, padding), PackedBatch::kNoLoss);
    end_document(padding);
  }
  count_positions_within(batch.cu_seqlens, batch.position_ids);
  if (!options_.pack) batch.cu_seqlens.clear();  // some models refuse bounds that they cannot obey
  return batch;
}

RowRuns PackedPlanner::locate(std::span<const std::uint32_t> numbers) const {
  RowRuns rows(options_.batch_size);
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    for (const std::uint32_t chunk : packing_.chunks_in(numbers[row])) {
      const packed::ChunkStart start = packing_.start_of(chunk);
      rows[row].push_back(run_from(dataset_, start.sentence, start.offset, packing_.length_of(chunk)));
    }
  }
  return rows;
}

}  // namespace

double PackingReport::padding() const {
  const std::uint64_t all = tokens + padding_tokens;
  return all == 0 ? 0 : static_cast<double>(padding_tokens) / static_cast<double>(all);
}

PackedLoader::PackedLoader(const PackedLoaderOptions& options, const std::stop_token& stop)
    : BatchLoader(make_planner<PackedPlanner>(options, stop)) {}

const PackingReport& PackedLoader::report() const {
  return static_cast<const PackedPlanner&>(planner()).report();
}

}  // namespace lmprep
