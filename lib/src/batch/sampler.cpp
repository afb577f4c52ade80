#include "batch/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/require.hpp"

namespace lmprep {

std::uint64_t Sampler::steps() const {
  const std::uint64_t left = items - done;
  return last_step == LastStep::drop ? left / per_step() : divide_up(left, per_step());
}

ItemRange Sampler::items_of(std::uint64_t step) const {
  if (step >= steps())
    throw Error(ErrorKind::usage, fmt::format("there is no batch {} among {}", step, steps()));
  const std::uint64_t start = done_after(step);
  const std::uint64_t in_step = done_after(step + 1) - start;
  if (rank >= in_step && last_step == LastStep::one_for_each_rank)
    return {.first = (start + rank) % items, .count = 1};

  const std::uint64_t each = in_step / world_size;
  const std::uint64_t ranks_with_one_more = in_step % world_size;
  return {.first = start + rank * each + std::min<std::uint64_t>(rank, ranks_with_one_more),
          .count = rank < ranks_with_one_more ? each + 1 : each};
}

std::uint64_t Sampler::done_after(std::uint64_t step_count) const {
  if (step_count > steps()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} batches cannot be done when there are {}", step_count, steps()));
  }
  // A full step of two or more items for each rank can spare one of each for the last step.
  const bool leaves_some_over =
      last_step == LastStep::one_for_each_rank && per_rank > 1 && step_count != 0 && step_count != steps();
  return std::min(done + step_count * per_step(), leaves_some_over ? items - world_size : items);
}

void check_rank(std::uint32_t rank, std::uint32_t world_size) {
  require(rank < world_size, fmt::format("rank {} is not below world_size {}", rank, world_size));
}

}  // namespace lmprep
