#include "batch/megatron/collate.hpp"

#include <algorithm>
#include <numeric>

#include "base/prefetch.hpp"
#include "batch/rows.hpp"

namespace lmprep::megatron {
namespace {

/// Fills a batch's tokens and labels from the pieces of its samples, in order. It copies a piece only some
/// time after it was found, so that the waits for their first bytes overlap. Each piece may keep a shard
/// mapped, so only a limited number wait.
class RowFiller {
 public:
  explicit RowFiller(TokenBatch& batch)
      : tokens_(batch.tokens.data()), labels_(batch.labels.data()), columns_(batch.columns) {
    waiting_.reserve(std::min(kMostWaiting, 4 * batch.rows));
  }

  void add(const IntView& piece) {
    prefetch_line(piece.data);
    waiting_.push_back(piece);
    if (waiting_.size() == kMostWaiting) flush();
  }

  void flush() {
    for (IntView& piece : waiting_) {
      if (filled_ + piece.size > columns_) {
        finish_row(piece);
      } else {
        piece.copy_to(tokens_ + filled_);
        filled_ += piece.size;
      }
    }
    waiting_.clear();
  }

 private:
  static constexpr std::size_t kMostWaiting = 256;

  /// A sample has one token more than a row: its first is no label, and its last is only a label.
  void finish_row(IntView& last) {
    const std::int64_t last_label = last[last.size - 1];
    --last.size;
    last.copy_to(tokens_ + filled_);
    std::copy(tokens_ + 1, tokens_ + columns_, labels_);
    labels_[columns_ - 1] = last_label;
    tokens_ += columns_;
    labels_ += columns_;
    filled_ = 0;
  }

  std::int64_t* tokens_;  ///< These two are the open row's.
  std::int64_t* labels_;
  std::size_t columns_;
  std::size_t filled_ = 0;
  std::vector<IntView> waiting_;
};

/// A dataset's mask goes with the token to be predicted, so a row's mask is that of its labels.
void copy_dataset_mask(const Dataset& dataset, std::span<const std::uint32_t> stream,
                       const SamplePlace& start, std::span<float> loss_mask) {
  float* next = loss_mask.data();
  std::size_t without_label = 1;
  const auto copy = [&](std::uint64_t sentence, std::size_t offset, const IntView& ids) {
    const IntView whole = dataset.mask(sentence);
    const auto* mask = static_cast<const char*>(whole.data) + offset;
    next = std::transform(mask + without_label, mask + ids.size, next,
                          [](char is_trained) { return is_trained != 0 ? 1.0F : 0.0F; });
    without_label = 0;
  };
  for_each_piece(dataset, stream, start, loss_mask.size() + 1, copy);
}

void fill_loss_mask(std::span<const SamplePlace> starts, const BlendIndex& index, const Sources& sources,
                    TokenBatch& batch) {
  for (std::size_t row = 0; row < batch.rows; ++row) {
    const SamplePlace& start = starts[row];
    const Dataset& dataset = sources.datasets[start.dataset];
    const std::span<float> loss_mask = batch.loss_mask.subspan(row * batch.columns, batch.columns);
    if (dataset.has_mask()) {
      copy_dataset_mask(dataset, index.stream_of(start.dataset), start, loss_mask);
    } else {
      std::ranges::fill(loss_mask, 1.0F);
    }
  }
}

void fill_plain_positions(TokenBatch& batch) {
  const std::span<std::int64_t> first_row = batch.position_ids.first(batch.columns);
  std::iota(first_row.begin(), first_row.end(), std::int64_t{0});
  for (std::size_t row = 1; row < batch.rows; ++row)
    std::ranges::copy(first_row, &batch.position_ids[row * batch.columns]);
}

/// As std::find, but it passes over blocks with arithmetic that any processor's vectors have. For ids, which
/// are not negative, `(id ^ eod) - 1` is negative only if the two are equal.
const std::int64_t* find_eod(const std::int64_t* next, const std::int64_t* end, std::int64_t eod) {
  constexpr std::ptrdiff_t kBlock = 32;
  for (; end - next >= kBlock; next += kBlock) {
    std::uint64_t signs = 0;
    for (std::ptrdiff_t i = 0; i < kBlock; ++i) signs |= static_cast<std::uint64_t>(next[i] ^ eod) - 1;
    if (signs >> 63 != 0) break;
  }
  return std::find(next, end, eod);
}

/// 0, and the position after each `eod` and after each row. `eods` has one for each row.
std::vector<std::int32_t> find_document_bounds(const TokenBatch& batch, std::span<const std::int64_t> eods) {
  std::vector<std::int32_t> bounds = {0};
  const std::int64_t* const first = batch.tokens.data();
  const std::int64_t* next = first;
  for (const std::int64_t eod : eods) {
    const std::int64_t* const row_end = next + batch.columns;
    while (next != row_end) {
      next = find_eod(next, row_end - 1, eod) + 1;
      bounds.push_back(static_cast<std::int32_t>(next - first));
    }
  }
  return bounds;
}

void mask_document_ends(std::span<const std::int32_t> bounds, std::span<const std::int64_t> eods,
                        TokenBatch& batch) {
  for (const std::int32_t end : bounds.subspan(1)) {
    const auto last = static_cast<std::size_t>(end - 1);
    if (batch.tokens[last] == eods[last / batch.columns]) batch.loss_mask[last] = 0;
  }
}

/// Megatron does this last, so that the embedding can take the ids.
void hide_padding(std::int64_t pad, TokenBatch& batch) {
  for (std::size_t i = 0; i < batch.labels.size(); ++i) {
    if (batch.labels[i] == pad) batch.loss_mask[i] = 0;
  }
  std::ranges::replace(batch.tokens, pad, 0);
  std::ranges::replace(batch.labels, pad, 0);
}

}  // namespace

TokenBatch collate(std::span<const SamplePlace> starts, const BlendIndex& index, const Sources& sources,
                   const TokenLoaderOptions& options, BlockPool& pool) {
  TokenBatch batch{.rows = starts.size(), .columns = options.sequence_length};
  BatchMemory memory(pool, batch.rows * batch.columns, kTokenCellBytes);
  batch.tokens = memory.take<std::int64_t>();
  batch.labels = memory.take<std::int64_t>();
  batch.position_ids = memory.take<std::int64_t>();
  batch.loss_mask = memory.take<float>();
  batch.memory = memory.block();

  RowFiller rows(batch);
  const auto add = [&](std::uint64_t /*sentence*/, std::size_t /*offset*/, const IntView& ids) {
    rows.add(ids);
  };
  for (const SamplePlace& start : starts)
    for_each_piece(sources.datasets.at(start.dataset), index.stream_of(start.dataset), start,
                   batch.columns + 1, add);
  fill_loss_mask(starts, index, sources, batch);
  if (!options.reset_position_ids) fill_plain_positions(batch);
  rows.flush();
  if (!sources.eods.empty()) {
    std::vector<std::int64_t> eods;
    eods.reserve(starts.size());
    for (const SamplePlace& start : starts) eods.push_back(sources.eods[start.dataset]);
    std::vector<std::int32_t> bounds = find_document_bounds(batch, eods);
    if (options.eod_mask_loss) mask_document_ends(bounds, eods, batch);
    if (options.reset_position_ids) count_positions_within(bounds, batch.position_ids);
    if (options.cu_seqlens) batch.cu_seqlens = std::move(bounds);
  }
  if (sources.pad) hide_padding(*sources.pad, batch);
  if (is_blend(options) || !options.schedule.empty()) {
    for (const SamplePlace& start : starts)
      batch.dataset_id.push_back(static_cast<std::int16_t>(start.dataset));
  }
  return batch;
}

}  // namespace lmprep::megatron
