// Picks a function that Highway compiled once per target. Highway's own dispatch is process-wide,
// but each job may force a kernel of its own.
#pragma once

#include <hwy/highway.h>

#include "base/kernel.hpp"

#if HWY_ARCH_ARM_A64
#define LMPREP_NEON_KERNEL(function) &HWY_STATIC_DISPATCH(function)  // every such CPU has NEON
#else
#define LMPREP_NEON_KERNEL(function) nullptr
#endif

#if HWY_TARGETS & HWY_EMU128
#define LMPREP_PORTABLE_KERNEL(function) &N_EMU128::function
#else
#define LMPREP_PORTABLE_KERNEL(function) &N_SCALAR::function
#endif

#define LMPREP_DISPATCH(kernel, function)                                                          \
  ::lmprep::pick_kernel<decltype(LMPREP_PORTABLE_KERNEL(function))>(                               \
      kernel, {HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), LMPREP_NEON_KERNEL(function), \
               LMPREP_PORTABLE_KERNEL(function)})

namespace lmprep {

template <class Function>
Function pick_kernel(Kernel kernel, std::initializer_list<Function> in_enum_order) {
  return in_enum_order.begin()[static_cast<int>(kernel)];
}

}  // namespace lmprep
