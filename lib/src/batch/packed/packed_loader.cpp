#include "lmprep/packed_loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/stop.hpp"
#include "batch/batch_memory.hpp"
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

}  // namespace

template class SampleBatches<PackedBatch>;

double PackingReport::padding() const {
  const std::uint64_t all = tokens + padding_tokens;
  return all == 0 ? 0 : static_cast<double>(padding_tokens) / static_cast<double>(all);
}

struct PackedLoader::Packing {
  Packing(const PackedLoaderOptions& given, const std::stop_token& stop)
      : options(given),
        dataset(open_for_packing(given)),
        chunks(packed::cut_documents(dataset, given.sequence_length, given.overlong, stop)),
        rows(packed::best_fit_decreasing(chunks.lengths, given.sequence_length, stop)),
        files_digest(files_digest_of(std::span(&dataset, 1))) {
    chunks.report.rows = rows.size();
    chunks.report.padding_tokens = rows.size() * options.sequence_length - chunks.report.tokens;
    fingerprint.add_number(options.sequence_length);
    fingerprint.add_bytes(bytes_of(chunks.starts));
    fingerprint.add_bytes(bytes_of(chunks.lengths));
    fingerprint.add_ids(dataset, stop);
    if (dataset.has_mask()) add_masks(dataset, fingerprint, stop);
    collect_warnings();
  }

  void collect_warnings();
  /// Rows of padding follow the rows with these `numbers`, up to the batch's size.
  PackedBatch collate(std::span<const std::uint32_t> numbers) const;

  PackedLoaderOptions options;
  Dataset dataset;
  packed::Chunks chunks;
  packed::RowsOfItems rows;
  std::uint64_t files_digest;
  Fingerprint fingerprint;  ///< Of the rows, but not of their order.
  std::vector<Message> warnings;
  std::shared_ptr<BlockPool> pool =
      std::make_shared<BlockPool>(kPackedCellBytes * options.batch_size * options.sequence_length);
};

void PackedLoader::Packing::collect_warnings() {
  append_warnings(dataset, warnings);
  const PackingReport& report = chunks.report;
  if (report.lost_tokens != 0) {
    const char* fate = options.overlong == Overlong::drop ? "dropped" : "truncated";
    warnings.push_back(
        {fmt::format("{} of {} documents are longer than sequence_length and are {}, which loses {} "
                     "of {} tokens",
                     report.overlong_documents, report.documents, fate, report.lost_tokens, dataset.tokens()),
         dataset.prefixes().front()});
  }
  if (report.untrained_documents != 0) {
    warnings.push_back({fmt::format("{} truncated documents have no token left to train on; raise "
                                    "sequence_length, or set overlong to 'drop'",
                                    report.untrained_documents),
                        dataset.prefixes().front()});
  }
  if (options.drop_last && report.rows < std::uint64_t{options.batch_size} * options.world_size) {
    warnings.push_back({fmt::format(
        "there is no batch, since {} rows are fewer than batch_size times world_size", report.rows)});
  }
}

PackedBatch PackedLoader::Packing::collate(std::span<const std::uint32_t> numbers) const {
  PackedBatch batch{.rows = options.batch_size, .columns = options.sequence_length, .cu_seqlens = {0}};
  BatchMemory memory(*pool, batch.rows * batch.columns, kPackedCellBytes);
  batch.input_ids = memory.take<std::int64_t>();
  batch.labels = memory.take<std::int64_t>();
  batch.position_ids = memory.take<std::int64_t>();
  batch.memory = memory.block();

  const std::int64_t pad = options.pad.value_or(dataset.delimiter().value_or(0));
  std::size_t filled = 0;
  const auto end_document = [&](std::size_t length) {
    filled += length;
    batch.cu_seqlens.push_back(static_cast<std::int32_t>(filled));
  };
  for (std::size_t row = 0; row < batch.rows; ++row) {
    const auto in_row = row < numbers.size() ? rows[numbers[row]] : std::span<const std::uint32_t>();
    for (const std::uint32_t chunk : in_row) {
      const std::size_t length = chunks.lengths[chunk];
      read_chunk(dataset, chunks.starts[chunk], batch.input_ids.subspan(filled, length),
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
  return batch;
}

PackedLoader::PackedLoader(const PackedLoaderOptions& options, const std::stop_token& stop)
    : packing_(std::make_shared<const Packing>(options, stop)) {}

SampleBatches<PackedBatch>::Schedule PackedLoader::schedule(std::uint32_t epoch,
                                                            const std::stop_token& stop) const {
  const PackedLoaderOptions& options = packing_->options;
  const EpochShuffle shuffle(epoch, options.seed, options.shuffle);
  const auto order = std::make_shared<const Order>(shuffle.order_of(packing_->rows.size(), stop));
  Fingerprint fingerprint = packing_->fingerprint;
  fingerprint.add_bytes(bytes_of(*order));
  const auto collate = [packing = packing_, order](Turn turn) {
    return packing->collate(std::span(*order).subspan(turn.first, turn.count));
  };
  return {.deal = {.items = order->size(),
                   .each = options.batch_size,
                   .rank = options.rank,
                   .world_size = options.world_size,
                   .drop_last = options.drop_last},
          .epoch = epoch,
          .fingerprint = fingerprint.for_state(),
          .files_digest = packing_->files_digest,
          .collate = collate};
}

SampleBatches<PackedBatch> PackedLoader::epoch(std::uint32_t number, const std::stop_token& stop) const {
  using Batches = SampleBatches<PackedBatch>;
  return Batches(std::make_shared<const Batches::Schedule>(schedule(number, stop)));
}

SampleBatches<PackedBatch> PackedLoader::resume(const SampleState& state, const std::stop_token& stop) const {
  return SampleBatches<PackedBatch>(rest_after(schedule(state.epoch, stop), state,
                                               "the data, sequence_length, overlong, shuffle or the seed"));
}

const PackingReport& PackedLoader::report() const { return packing_->chunks.report; }

const std::vector<Message>& PackedLoader::warnings() const { return packing_->warnings; }

}  // namespace lmprep
