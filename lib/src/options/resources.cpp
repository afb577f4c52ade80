#include "lmprep/job.hpp"
#include "options/common.hpp"

namespace lmprep {

void describe(OptionList& list, Resources& resources) {
  using Offer = Option::Offer;
  list.group("Running");
  list.number("workers", resources.workers, "Threads (default and cap: the CPUs that the process may use)")
      .recorded(kNever);
  // It takes a ThreadAllowance, which is not a module's to make.
  list.toggle("oversubscribe", resources.oversubscribe, "Let --workers exceed the CPUs")
      .recorded(kNever)
      .offered(Offer::tool_only);
  list.text("kernel", resources.kernel, "avx512|avx2|neon|portable",
            "Force a SIMD kernel (default: the best)")
      .recorded(kNever)
      .choices = {"avx512", "avx2", "neon", "portable"};
  list.number("chunk-bytes", resources.chunk_bytes, "").recorded(kNever).offered(Offer::tool_only);
  list.number("memory", resources.memory_bytes,
              "Fit buffers and workers to this, such as 128M or 2G (default: the process's limits)")
      .counted_in(Option::Unit::bytes)
      .recorded(kNever);
}

}  // namespace lmprep
