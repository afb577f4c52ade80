#include "lmprep/packed_loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>

#include "base/stop.hpp"
#include "batch/batch_memory.hpp"
#include "batch/epoch_plan.hpp"
#include "batch/fingerprint.hpp"
#include "batch/opening.hpp"
#include "batch/packed/best_fit.hpp"
#include "batch/packed/chunks.hpp"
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

/// Of evenly spaced sentences, with about as many tokens as the fingerprint takes of the ids.
void add_masks(const Dataset& dataset, Fingerprint& fingerprint, const std::stop_token& stop) {
  const std::uint64_t stride = divide_up(dataset.tokens(), Fingerprint::kRuns * Fingerprint::kRunTokens);
  for (std::uint64_t sentence = 0; sentence < dataset.size(); sentence += stride) {
    throw_if_stopped(stop);
    const IntView mask = dataset.mask(sentence);
    fingerprint.add_bytes({static_cast<const char*>(mask.data), mask.size});
  }
}

Dataset open_for_packing(const PackedLoaderOptions& options) {
  check_batch_shape(options.batch_size, options.sequence_length);
  check_rank(options.rank, options.world_size);
  require(!options.data.empty(), "data must name at least one dataset");
  return DatasetInternals::map(open_datasets(options.data, for_mapping()), options.delimiter);
}

packed::RowsOfItems make_rows(const packed::Chunks& chunks, const PackedLoaderOptions& options,
                              const std::stop_token& stop) {
  if (options.pack) return packed::best_fit_decreasing(chunks.lengths, options.sequence_length, stop);
  packed::RowsOfItems rows{.items = natural_order(chunks.lengths.size()),
                           .bounds = std::vector<std::uint32_t>(chunks.lengths.size() + 1)};
  std::iota(rows.bounds.begin(), rows.bounds.end(), 0U);
  return rows;
}

/// The rows are packed once. An epoch shuffles them all, and then leaves out those that have no trained
/// label, since a batch of them would have no loss. The other rows are thus TRL's.
class PackedPlanner final : public EpochPlanner<PackedBatch> {
 public:
  PackedPlanner(const PackedLoaderOptions& options, const std::stop_token& stop);

  EpochPlan<PackedBatch> plan(std::uint32_t epoch, const std::stop_token& stop) const override;
  std::optional<std::int64_t> delimiter() const override { return dataset_.delimiter(); }
  const PackingReport& report() const { return chunks_.report; }

 private:
  void find_untrained_rows(const std::stop_token& stop);
  void collect_warnings();
  std::uint64_t fingerprint_with(const Order& order) const;
  /// Rows of padding follow the rows with these `numbers`, up to the batch's size.
  PackedBatch collate(std::span<const std::uint32_t> numbers) const;

  PackedLoaderOptions options_;
  Dataset dataset_;
  packed::Chunks chunks_;
  packed::RowsOfItems rows_;
  std::vector<bool> is_untrained_;  ///< For each row.
  std::uint64_t files_digest_;
  Fingerprint fingerprint_;  ///< Of the rows, but not of their order.
  std::shared_ptr<BlockPool> pool_;
};

PackedPlanner::PackedPlanner(const PackedLoaderOptions& options, const std::stop_token& stop)
    : options_(options),
      dataset_(open_for_packing(options)),
      chunks_(packed::cut_documents(dataset_, options.sequence_length, options.overlong, stop)),
      rows_(make_rows(chunks_, options, stop)),
      files_digest_(files_digest_of(std::span(&dataset_, 1))),
      pool_(std::make_shared<BlockPool>(kPackedCellBytes * options.batch_size * options.sequence_length)) {
  find_untrained_rows(stop);
  PackingReport& report = chunks_.report;
  report.rows = rows_.size() - report.untrained_rows;
  report.padding_tokens = report.rows * options.sequence_length - report.tokens;

  fingerprint_.add_number(options.sequence_length);
  fingerprint_.add_bytes(bytes_of(chunks_.starts));
  fingerprint_.add_bytes(bytes_of(chunks_.lengths));
  fingerprint_.add_ids(dataset_, stop);
  if (dataset_.has_mask()) add_masks(dataset_, fingerprint_, stop);
  if (!options.pack) fingerprint_.add_bytes("not packed");
  collect_warnings();
}

void PackedPlanner::find_untrained_rows(const std::stop_token& stop) {
  const auto is_trained = [&](std::uint32_t chunk) {
    return packed::has_trained_label(dataset_, chunks_.starts[chunk], chunks_.lengths[chunk]);
  };
  is_untrained_.resize(rows_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    throw_if_stopped(stop);
    if (std::ranges::any_of(rows_[row], is_trained)) continue;
    is_untrained_[row] = true;
    ++chunks_.report.untrained_rows;
    for (const std::uint32_t chunk : rows_[row]) chunks_.report.tokens -= chunks_.lengths[chunk];
  }
  if (chunks_.report.untrained_rows != rows_.size()) return;
  throw Error(ErrorKind::data,
              "no row has a label to train on; raise sequence_length, or check the dataset's loss mask",
              dataset_.prefixes().front());
}

void PackedPlanner::collect_warnings() {
  append_warnings(dataset_, warnings_);
  const PackingReport& report = chunks_.report;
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
  Fingerprint fingerprint = fingerprint_;
  fingerprint.add_bytes(bytes_of(order));
  return fingerprint.for_state();
}

EpochPlan<PackedBatch> PackedPlanner::plan(std::uint32_t epoch, const std::stop_token& stop) const {
  const EpochShuffle shuffle(epoch, options_.seed, options_.shuffle);
  const auto order = std::make_shared<Order>(shuffle.order_of(rows_.size(), stop));
  ResumeKey key{.files_digest = files_digest_,
                .covers = "the data, sequence_length, overlong, pack, shuffle or the seed"};
  if (report().untrained_rows != 0) {
    key.older_fingerprint = fingerprint_with(*order);  // release 0.2 gave out those rows too
    for (std::uint32_t position = 0; position < order->size(); ++position) {
      if (is_untrained_[(*order)[position]]) key.older_items_left_out.push_back(position);
    }
    std::erase_if(*order, [&](std::uint32_t row) { return is_untrained_[row]; });
  }
  key.fingerprint = fingerprint_with(*order);

  const auto collate_rows = [this, order](ItemRange items) {
    return collate(std::span(*order).subspan(items.first, items.count));
  };
  return {.sampler = {.items = order->size(),
                      .per_rank = options_.batch_size,
                      .rank = options_.rank,
                      .world_size = options_.world_size,
                      .last_step = options_.drop_last ? LastStep::drop : LastStep::one_for_each_rank},
          .key = std::move(key),
          .collate = collate_rows,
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
    const auto in_row = row < numbers.size() ? rows_[numbers[row]] : std::span<const std::uint32_t>();
    for (const std::uint32_t chunk : in_row) {
      const std::size_t length = chunks_.lengths[chunk];
      read_chunk(dataset_, chunks_.starts[chunk], batch.input_ids.subspan(filled, length),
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
