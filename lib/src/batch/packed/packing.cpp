#include "batch/packed/packing.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/stop.hpp"
#include "batch/packed/best_fit.hpp"

namespace lmprep::packed {
namespace {

RowsOfItems make_rows(const Chunks& chunks, const PackedLoaderOptions& options, const std::stop_token& stop) {
  if (options.pack) return best_fit_decreasing(chunks.lengths, options.sequence_length, stop);
  RowsOfItems rows{.items = natural_order(chunks.lengths.size()),
                   .bounds = std::vector<std::uint32_t>(chunks.lengths.size() + 1)};
  std::iota(rows.bounds.begin(), rows.bounds.end(), 0U);
  return rows;
}

/// Takes their tokens off the chunks' report.
Order find_untrained_rows(const Dataset& dataset, const RowsOfItems& rows, Chunks& chunks,
                          const std::stop_token& stop) {
  const auto is_trained = [&](std::uint32_t chunk) {
    return has_trained_label(dataset, chunks.starts[chunk], chunks.lengths[chunk]);
  };
  Order untrained;
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    throw_if_stopped(stop);
    if (std::ranges::any_of(rows[row], is_trained)) continue;
    untrained.push_back(row);
    for (const std::uint32_t chunk : rows[row]) chunks.report.tokens -= chunks.lengths[chunk];
  }
  if (untrained.size() != rows.size()) return untrained;
  throw Error(ErrorKind::data,
              "no row has a label to train on; raise sequence_length, or check the dataset's loss mask",
              dataset.prefixes().front());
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

Fingerprint fingerprint_of(const Dataset& dataset, const Chunks& chunks, const PackedLoaderOptions& options,
                           const std::stop_token& stop) {
  Fingerprint fingerprint;
  fingerprint.add_number(options.sequence_length);
  fingerprint.add_bytes(bytes_of(chunks.starts));
  fingerprint.add_bytes(bytes_of(chunks.lengths));
  fingerprint.add_ids(dataset, stop);
  if (dataset.has_mask()) add_masks(dataset, fingerprint, stop);
  if (!options.pack) fingerprint.add_bytes("not packed");
  return fingerprint;
}

}  // namespace

Tables Packing::build(const Dataset& dataset, const PackedLoaderOptions& options,
                      const std::stop_token& stop) {
  Chunks chunks = cut_documents(dataset, options.sequence_length, options.overlong, stop);
  RowsOfItems rows = make_rows(chunks, options, stop);
  Order untrained = find_untrained_rows(dataset, rows, chunks, stop);
  Summary summary{chunks.report, fingerprint_of(dataset, chunks, options, stop)};
  summary.report.untrained_rows = untrained.size();
  summary.report.rows = rows.size() - untrained.size();
  summary.report.padding_tokens = summary.report.rows * options.sequence_length - summary.report.tokens;

  Tables tables;
  tables.add(std::move(chunks.starts));
  tables.add(std::move(chunks.lengths));
  tables.add(std::move(rows.items));
  tables.add(std::move(rows.bounds));
  tables.add(std::move(untrained));
  tables.add(std::array{summary});
  return tables;
}

Packing::Packing(const Dataset& dataset, const PackedLoaderOptions& options, const TableCache& cache,
                 const std::stop_token& stop) {
  const auto key = [&] {
    Fingerprint inputs;
    inputs.add_files(dataset);
    inputs.add_bytes(bytes_of(std::array<std::uint64_t, 4>{sizeof(Summary), options.sequence_length,
                                                           static_cast<std::uint64_t>(options.overlong),
                                                           options.pack ? 1U : 0U}));
    return inputs.value();
  };
  tables_ = cache.get("packing", key, [&] { return build(dataset, options, stop); });
  summary_ = tables_.record<Summary>(kSummary);
}

std::span<const std::uint32_t> Packing::chunks_in(std::size_t row) const {
  const std::span<const std::uint32_t> bounds = tables_.get<std::uint32_t>(kBounds);
  return tables_.get<std::uint32_t>(kChunksByRow).subspan(bounds[row], bounds[row + 1] - bounds[row]);
}

}  // namespace lmprep::packed
