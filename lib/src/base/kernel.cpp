#include "base/kernel.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <array>

#include "base/strings.hpp"
#include "lmprep/job.hpp"

namespace lmprep {

std::string_view name_of(Kernel kernel) {
  constexpr std::array<std::string_view, 4> kNames = {"avx512", "avx2", "neon", "portable"};
  return kNames[static_cast<std::size_t>(kernel)];
}

std::vector<Kernel> supported_kernels() {
  static const auto targets = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<Kernel> kernels;
  if ((targets & HWY_AVX3) != 0) kernels.push_back(Kernel::avx512);
  if ((targets & HWY_AVX2) != 0) kernels.push_back(Kernel::avx2);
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
