// The steps that depend on the seed. docs/reference/formats.md defines both.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "output/gather/windows.hpp"

namespace lmprep {

void shuffle_rows(std::span<std::uint64_t> picks, std::uint64_t seed, const std::stop_token& stop = {});

/// Each input's tokens in the mix. `available` is what each has. Without weights, that is its weight, and
/// without `tokens`, the mix is the largest that repeats nothing.
std::vector<std::uint64_t> shares_of_tokens(std::span<const std::uint64_t> available,
                                            std::vector<double> weights, std::optional<std::uint64_t> tokens);

/// How far an input may miss its share.
inline std::uint64_t tolerance_of(std::uint64_t share) { return share / 100; }

/// What one input gives to a mix: all of its picks so many times, and then some of them once more.
struct Draw {
  std::uint64_t epochs = 0;
  /// In the input's order.
  std::vector<std::uint64_t> further = {};
};

struct DrawRequest {
  std::uint64_t share = 0;
  std::uint64_t seed = 0;
  std::size_t input = 0;
  /// Makes a pick of another's beginning, with at most so many tokens, if it can. Empty if rows stay whole.
  std::function<std::optional<std::uint64_t>(std::uint64_t pick, std::uint64_t tokens)> shorten = {};
  std::stop_token stop = {};
};

/// `picks` must have some tokens.
Draw draw_rows(std::vector<std::uint64_t> picks, const RowSizes& sizes, const DrawRequest& request);

}  // namespace lmprep
