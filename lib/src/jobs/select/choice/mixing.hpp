// The steps that depend on the seed. docs/reference/formats.md defines both.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "base/stop.hpp"
#include "jobs/select/choice/number_array.hpp"

namespace lmprep {

/// For a loop over rows, which may be billions: looks for a request to stop now and then.
inline void heed_stop(const std::stop_token& stop, std::uint64_t step) {
  if (step % 65536 == 0) throw_if_stopped(stop);
}

/// For each of so many rows, its position after the shuffle.
NumberArray shuffled_positions(std::uint64_t rows, std::uint64_t seed, const std::stop_token& stop = {});

/// Calls `visit` with the `width` numbers of each position in turn, until it returns false. `list_all` calls
/// its argument with every position and its numbers, in any order. That is done once for each stretch of the
/// positions whose numbers fit in `bytes`.
template <class ListAll, class Visit>
void visit_by_position(std::uint64_t positions, std::size_t width, std::uint64_t bytes,
                       const std::stop_token& stop, ListAll list_all, Visit visit) {
  const std::uint64_t most = std::max<std::uint64_t>(bytes / sizeof(std::uint32_t) / width, 1);
  Buffer<std::uint32_t> stretch(std::min(most, positions) * width);
  for (std::uint64_t first = 0; first < positions; first += most) {
    const std::uint64_t count = std::min(most, positions - first);
    list_all([&](std::uint64_t position, const std::uint32_t* numbers) {
      if (position - first >= count) return;
      for (std::size_t i = 0; i < width; ++i) stretch[(position - first) * width + i] = numbers[i];
    });
    for (std::uint64_t i = 0; i < count; ++i) {
      heed_stop(stop, i);
      if (!visit(&stretch[i * width])) return;
    }
  }
}

/// Each input's tokens in the mix. `available` is what each has. Without weights, that is its weight, and
/// without `tokens`, the mix is the largest that repeats nothing.
std::vector<std::uint64_t> shares_of_tokens(std::span<const std::uint64_t> available,
                                            std::vector<double> weights, std::optional<std::uint64_t> tokens);

}  // namespace lmprep
