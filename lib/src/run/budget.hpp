#pragma once

#include <cstddef>
#include <cstdint>

#include "lmprep/job.hpp"

namespace lmprep {

/// How a job divides the memory that does not depend on its vocabulary.
struct Budget {
  int workers;
  std::size_t chunk_bytes;
  std::size_t cache_bytes;    ///< For each worker.
  std::size_t spill_bytes;    ///< For all workers together: ids that wait in memory, not on disk.
  std::size_t decoder_bytes;  ///< For all decoders together, unless one alone needs more.
  std::size_t record_bytes;   ///< For all long records together, unless one alone needs more.
  std::uint64_t total_bytes;  ///< All that the job may use.
};

Budget plan_budget(const Resources& resources);

}  // namespace lmprep
