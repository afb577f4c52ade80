// Batches for pretraining: the samples of Megatron-Core's GPTDataset and BlendedDataset, in the order of its
// default sampler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "lmprep/batches.hpp"
#include "lmprep/error.hpp"

namespace lmprep {

enum class SplitPart { train, valid, test };

/// The datasets that a run draws on from one sample on, and their weights.
struct MixChange {
  std::uint64_t first_sample = 0;  ///< Counted over all ranks, from 0.
  std::vector<std::string> data;
  std::vector<double> weights;
};

struct TokenLoaderOptions {
  /// The prefixes of the datasets to blend. A dataset's kept shards count as one.
  std::vector<std::string> data;
  /// One for each dataset; these need `num_samples`. Without them, datasets weigh by their samples.
  std::vector<double> weights = {};

  std::uint32_t sequence_length = 0;
  std::uint32_t batch_size = 1;  ///< On each rank.
  /// The data is repeated until it gives at least so many. Unset means once.
  std::optional<std::uint64_t> num_samples = {};
  /// The shares of train, valid and test in each dataset's sequences, as "969,30,1". Empty means all train.
  std::string split = {};
  SplitPart part = SplitPart::train;
  std::uint32_t seed = 1234;
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;

  /// The id that ends a document. Unset means the one that each dataset's manifest names.
  std::optional<std::uint32_t> eod = {};
  bool eod_mask_loss = false;       ///< No loss where the token, not the label, is `eod`.
  bool reset_position_ids = false;  ///< Positions restart after each `eod`.
  bool cu_seqlens = false;          ///< Whether batches have that member filled.
  /// An id in the data that gets no loss as a label, and is replaced by 0.
  std::optional<std::uint32_t> pad = {};
  /// How many more samples than its weight asks for each dataset of a blend is prepared to give.
  double mid_level_dataset_surplus = 0.005;

  /// A directory in which ranks and later runs share the index. Empty means that each builds its own.
  std::string cache = {};
  std::optional<std::uint32_t> delimiter = {};  ///< The name that all loaders have for `eod`.

  /// Changes of the mix, in the order of the run. At each, every dataset goes on where it stood.
  std::vector<MixChange> schedule = {};
  /// The run's length, which does not change its order. Unset, a run with a schedule has `num_samples`.
  std::optional<std::uint64_t> total_samples = {};
};

void describe(class OptionList& list, TokenLoaderOptions& options);

/// The members have Megatron's names. Each span holds `rows` times `columns` values, one row after the other,
/// and is valid while the batch or a copy of it lives.
struct TokenBatch {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::span<std::int64_t> tokens;
  std::span<std::int64_t> labels;  ///< The tokens, one ahead.
  std::span<std::int64_t> position_ids;
  std::span<float> loss_mask;  ///< For each label. It includes the dataset's own mask.
  /// For each row, its dataset's position in `data`. Those that join by the schedule follow, in the order of
  /// their first mention. Empty for one dataset without a weight or a schedule.
  std::vector<std::int16_t> dataset_id;
  /// With the rows end to end: 0, and then each position where a row or a document ends.
  std::vector<std::int32_t> cu_seqlens;
  std::shared_ptr<void> memory;  ///< Of the spans.
};

/// It has one epoch, whose last step is dropped if it does not fill every rank's batch. Samples in which a
/// dataset's mask leaves nothing to train on are left out.
class TokenLoader : public BatchLoader<TokenBatch> {
 public:
  /// Builds the index of all samples, or finds it in the cache.
  explicit TokenLoader(const TokenLoaderOptions& options, const std::stop_token& stop = {});

  /// Of all ranks. They may be more than `num_samples`.
  std::uint64_t samples() const;
  /// As a batch of one row. Throws if there is no such sample.
  TokenBatch sample(std::uint64_t number) const;
};

}  // namespace lmprep
