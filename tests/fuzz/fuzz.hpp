#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// Each target defines this.
void fuzz(std::string_view input);

inline void expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "expected that %s\n", what);
  std::abort();
}

extern "C" [[gnu::used]] inline int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
