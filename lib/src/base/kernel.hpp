#pragma once

#include <string_view>
#include <vector>

namespace lmprep {

/// An instruction set that the SIMD code is compiled for.
enum class Kernel { avx512, avx2, neon, portable };

std::string_view name_of(Kernel kernel);

/// Those that this build has and this CPU runs, best first.
std::vector<Kernel> supported_kernels();

/// The best for an empty name. Throws if the CPU cannot run the named one.
Kernel choose_kernel(std::string_view name);

}  // namespace lmprep
