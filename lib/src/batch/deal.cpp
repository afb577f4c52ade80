#include "batch/deal.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/require.hpp"

namespace lmprep {

std::uint64_t Deal::steps() const {
  const std::uint64_t left = items - done;
  return drop_last ? left / round() : divide_up(left, round());
}

Turn Deal::turn(std::uint64_t step) const {
  if (step >= steps())
    throw Error(ErrorKind::usage, fmt::format("there is no batch {} among {}", step, steps()));
  const std::uint64_t start = done_after(step);
  const std::uint64_t dealt = std::min(round(), items - start);
  const std::uint64_t share = dealt / world_size;
  const std::uint64_t ranks_with_one_more = dealt % world_size;
  return {.first = start + rank * share + std::min<std::uint64_t>(rank, ranks_with_one_more),
          .count = rank < ranks_with_one_more ? share + 1 : share};
}

std::uint64_t Deal::done_after(std::uint64_t step_count) const {
  if (step_count > steps()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} batches cannot be done when there are {}", step_count, steps()));
  }
  return std::min(done + step_count * round(), items);
}

void check_rank(std::uint32_t rank, std::uint32_t world_size) {
  require(rank < world_size, fmt::format("rank {} is not below world_size {}", rank, world_size));
}

void check_state_version(std::uint32_t found, std::uint32_t written) {
  if (found == written) return;
  throw Error(
      ErrorKind::data,
      fmt::format("the loader's state has version {}, but this lmprep reads version {}", found, written));
}

}  // namespace lmprep
