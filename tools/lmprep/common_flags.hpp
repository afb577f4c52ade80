// Flags that mean the same in several commands.
#pragma once

#include "flags.hpp"
#include "lmprep/examine.hpp"
#include "lmprep/job.hpp"

namespace lmprep::cli {

struct JobFlags {
  bool quiet = false;
  bool keep_affinity = false;

  void declare(Flags& flags, Resources& resources) {
    flags.group("Running");
    flags.number("--workers", resources.workers,
                 "Threads (default and cap: the CPUs that the process may use)");
    flags.toggle("--oversubscribe", resources.oversubscribe, "Let --workers exceed the CPUs");
    flags.text("--kernel", "avx512|avx2|neon|portable", resources.kernel,
               "Force a SIMD kernel (default: the best)");
    flags.toggle("--keep-affinity", keep_affinity,
                 "Under srun --exclusive, stay on the CPUs that Slurm bound the task to");
    flags.toggle("--quiet", quiet, "Print no progress and no summary");
    flags.number("--chunk-bytes", resources.chunk_bytes, "").group.clear();
  }
};

inline void declare_publishing(Flags& flags, bool& overwrite, bool& sync) {
  flags.toggle("--overwrite", overwrite, "Replace outputs that are already there");
  flags.toggle("--sync", sync, "Wait for the disk, so that the outputs survive a power loss");
}

inline void declare_dictionary_choice(Flags& flags, DictionaryChoice& choice) {
  flags.text("--dict", "FILE", choice.dict, "The dictionary (default: the one beside the data)");
  flags.text("--task", "NAME", choice.task,
             "fairseq's task, if it added special symbols and there is no manifest");
  flags.text("--tokenizer-model", "FILE|DIR", choice.tokenizer_model,
             "For Megatron's layout (default: the one that the manifest names)");
}

}  // namespace lmprep::cli
