// What is packed: documents, or the parts of them that fit into a row.
#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "lmprep/dataset.hpp"
#include "lmprep/packed_loader.hpp"

namespace lmprep::packed {

struct ChunkStart {
  std::uint32_t sentence = 0;
  std::uint32_t offset = 0;  ///< Within it. A chunk goes on into the next sentences of its document.
};

struct Chunks {
  std::vector<ChunkStart> starts;
  std::vector<std::uint32_t> lengths;  ///< None is 0.
  PackingReport report;                ///< Without the rows and their padding.
};

/// Whether a label of the chunk is trained on. Its first token is never a label.
bool has_trained_label(const Dataset& dataset, ChunkStart start, std::uint64_t length);

/// Throws for a document above `limit` if `overlong` says so.
Chunks cut_documents(const Dataset& dataset, std::uint32_t limit, Overlong overlong,
                     const std::stop_token& stop);

}  // namespace lmprep::packed
