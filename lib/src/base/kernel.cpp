#include "base/kernel.hpp"

#include <fmt/core.h>
#include <hwy/detect_targets.h>

#include <array>

#include "base/strings.hpp"
#include "lmprep/job.hpp"

namespace lmprep {

std::string_view name_of(Kernel kernel) {
  constexpr std::array<std::string_view, 4> kNames = {"avx512", "avx2", "neon", "portable"};
  return kNames[static_cast<std::size_t>(kernel)];
}

std::vector<Kernel> supported_kernels() {
  std::vector<Kernel> kernels;
#if HWY_ARCH_X86_64
  // The compiler is asked, since Highway's shared library spends milliseconds on its timer when it is loaded.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512cd");
  if ((HWY_TARGETS & HWY_AVX3) != 0 && has_avx2 && has_avx512) kernels.push_back(Kernel::avx512);
  if ((HWY_TARGETS & HWY_AVX2) != 0 && has_avx2) kernels.push_back(Kernel::avx2);
#endif
  if (HWY_ARCH_ARM_A64 != 0) kernels.push_back(Kernel::neon);
  kernels.push_back(Kernel::portable);
  return kernels;
}

std::vector<std::string> available_kernels() {
  std::vector<std::string> names;
  for (const Kernel kernel : supported_kernels()) names.emplace_back(name_of(kernel));
  return names;
}

Kernel choose_kernel(std::string_view name) {
  for (const Kernel kernel : supported_kernels()) {
    if (name.empty() || name == name_of(kernel)) return kernel;
  }
  throw Error(ErrorKind::usage, fmt::format("this CPU has no kernel '{}'; --kernel takes {}", name,
                                            list_some(available_kernels())));
}

}  // namespace lmprep
