// Batches for fine-tuning: whole documents, packed into rows by best-fit-decreasing.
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

/// What becomes of a document that is longer than a row.
enum class Overlong {
  error,
  truncate,  ///< Its first `sequence_length` tokens are kept.
  split,     ///< It is cut at each multiple of `sequence_length`, and each part is packed as a document.
  drop,
};

struct PackedLoaderOptions {
  /// The prefix of a dataset, or several that are read as one.
  std::vector<std::string> data;
  std::uint32_t sequence_length = 0;
  std::uint32_t batch_size = 1;  ///< On each rank.
  Overlong overlong = Overlong::error;

  std::uint32_t seed = 1234;
  bool shuffle = true;  ///< The rows, anew for each epoch.
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;
  /// Whether to drop the rows that do not fill a last batch on every rank. If not, each rank gets at
  /// least one row, and rows of padding fill its batch.
  bool drop_last = false;

  /// The id that pads. Unset means the dataset's delimiter, or else 0.
  std::optional<std::uint32_t> pad = {};
  /// The id that divides a flat file without a manifest into documents.
  std::optional<std::uint32_t> delimiter = {};
  /// If not, each document gets a row of its own, for models that cannot keep a row's documents apart.
  bool pack = true;
  /// A directory in which ranks and later runs share the packing. Empty means that each packs for itself.
  std::string cache = {};
};

void describe(class OptionList& list, PackedLoaderOptions& options);

/// The members are as transformers takes them. Each span holds `rows` times `columns` values, one row after
/// the other, and is valid while the batch or a copy of it lives. A row's padding counts as one more
/// document.
struct PackedBatch {
  static constexpr std::int64_t kNoLoss = -100;

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::span<std::int64_t> input_ids;
  /// The same ids, unshifted, with kNoLoss for a document's first token, padding, and what the mask excludes.
  std::span<std::int64_t> labels;
  std::span<std::int64_t> position_ids;  ///< From 0 in each document.
  /// With the rows end to end: 0, and then each position where a document ends. Empty without `pack`.
  std::vector<std::int32_t> cu_seqlens;
  std::int32_t max_length = 0;   ///< Of the longest document between those bounds.
  std::shared_ptr<void> memory;  ///< Of the spans.
};

/// How the documents fit into rows. It is the same in every epoch.
struct PackingReport {
  std::uint64_t documents = 0;  ///< In the dataset, without the empty ones.
  std::uint64_t overlong_documents = 0;
  std::uint64_t rows = 0;
  std::uint64_t tokens = 0;          ///< In the rows, without padding.
  std::uint64_t padding_tokens = 0;  ///< Without the rows that fill a last batch.
  std::uint64_t lost_tokens = 0;     ///< Truncated or dropped.
  /// Those that were truncated to a part of which the mask trains nothing.
  std::uint64_t untrained_documents = 0;
  /// Rows without a trained label. They are left out, and count neither as `rows` nor towards `tokens`.
  std::uint64_t untrained_rows = 0;

  /// The share of the rows that is padding, from 0 to 1.
  double padding() const;
};

/// Every batch has a label that is trained on, so its mean loss is a number.
class PackedLoader : public BatchLoader<PackedBatch> {
 public:
  /// Packs the whole dataset, for which it reads and checks the indexes, or finds the rows in the cache.
  explicit PackedLoader(const PackedLoaderOptions& options, const std::stop_token& stop = {});

  const PackingReport& report() const;
};

}  // namespace lmprep
