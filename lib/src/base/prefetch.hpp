#pragma once

namespace lmprep {

/// Begins to fetch a cache line. GCC takes a function that only prefetches for one without effects, and drops
/// the calls to it, so this also has an empty statement that must be kept.
[[gnu::always_inline]] inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace lmprep
