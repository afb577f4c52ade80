// The rows of a PackedLoader, as tables that its ranks can share.
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>

#include "batch/fingerprint.hpp"
#include "batch/packed/chunks.hpp"
#include "dataset/mapped/tables.hpp"

namespace lmprep::packed {

/// Which chunks share a row. That is the same in every epoch. Thread-safe.
class Packing {
 public:
  /// Packs the dataset, unless the cache has done so. Throws if no row has a label to train on.
  Packing(const Dataset& dataset, const PackedLoaderOptions& options, const TableCache& cache,
          const std::stop_token& stop);

  /// With the untrained ones.
  std::size_t rows() const { return tables_.get<std::uint32_t>(kBounds).size() - 1; }
  std::span<const std::uint32_t> chunks_in(std::size_t row) const;
  ChunkStart start_of(std::uint32_t chunk) const { return tables_.get<ChunkStart>(kStarts)[chunk]; }
  std::uint32_t length_of(std::uint32_t chunk) const { return tables_.get<std::uint32_t>(kLengths)[chunk]; }
  /// The rows without a trained label.
  std::span<const std::uint32_t> untrained_rows() const { return tables_.get<std::uint32_t>(kUntrained); }

  const PackingReport& report() const { return summary_.report; }
  /// Of the rows, but not of their order.
  const Fingerprint& fingerprint() const { return summary_.fingerprint; }

 private:
  enum Table { kStarts, kLengths, kChunksByRow, kBounds, kUntrained, kSummary };
  struct Summary {
    PackingReport report;
    Fingerprint fingerprint;
  };

  static Tables build(const Dataset& dataset, const PackedLoaderOptions& options,
                      const std::stop_token& stop);

  Tables tables_;
  Summary summary_;
};

}  // namespace lmprep::packed
