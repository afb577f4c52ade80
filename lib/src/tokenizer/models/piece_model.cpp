#include "tokenizer/models/piece_model.hpp"

#include <fmt/core.h>

#include "lmprep/error.hpp"

namespace lmprep {

void require_piece_fits(std::size_t piece_bytes, std::uint64_t needed_bytes, const EncoderOptions& options) {
  // Ordinary words pass whatever the budget.
  if (needed_bytes <= std::max<std::uint64_t>(options.memory_bytes, kMiB)) return;
  throw Error(
      ErrorKind::memory,
      fmt::format("the text has a run of {} bytes that the tokenizer cannot split; encoding it needs {} "
                  "MiB of memory, and {} MiB is allowed; remove the run, or give the job more memory",
                  piece_bytes, divide_up(needed_bytes, kMiB), options.memory_bytes / kMiB));
}

}  // namespace lmprep
