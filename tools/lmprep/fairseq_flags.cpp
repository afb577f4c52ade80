#include "fairseq_flags.hpp"

#include <fmt/core.h>

namespace lmprep::cli {

void declare_idle_fairseq_flags(Flags& flags, std::vector<Message>& warnings) {
  const auto ignore = [](const std::string& /*value*/) {};
  flags.group("");
  for (const char* name : {"--amp", "--azureml-logging", "--bf16", "--cpu", "--fp16",
                           "--fp16-no-flatten-grads", "--memory-efficient-bf16", "--memory-efficient-fp16",
                           "--no-progress-bar", "--on-cpu-convert-precision", "--profile", "--reset-logging",
                           "--suppress-crashes", "--tpu", "--use-plasma-view"}) {
    flags.custom(name, "", "", ignore);
  }
  for (const char* name : {"--aim-repo",
                           "--aim-run-hash",
                           "--all-gather-list-size",
                           "--amp-batch-retries",
                           "--amp-init-scale",
                           "--amp-scale-window",
                           "--criterion",
                           "--empty-cache-freq",
                           "--fp16-init-scale",
                           "--fp16-scale-tolerance",
                           "--fp16-scale-window",
                           "--log-file",
                           "--log-format",
                           "--log-interval",
                           "--lr-scheduler",
                           "--min-loss-scale",
                           "--model-parallel-size",
                           "--optimizer",
                           "--plasma-path",
                           "--quantization-config-path",
                           "--scoring",
                           "--seed",
                           "--tensorboard-logdir",
                           "--threshold-loss-scale",
                           "--wandb-project"}) {
    flags.custom(name, "VALUE", "", ignore);
  }
  for (const char* name : {"--bpe", "--tokenizer"}) {
    flags.custom(name, "NAME", "", [&warnings, name](const std::string& value) {
      warnings.push_back(
          {fmt::format("{} {} has no effect, as in fairseq: the text is only split at spaces; apply it "
                       "beforehand, or see --subword",
                       name, value)});
    });
  }
  flags.custom("--user-dir", "DIR", "", [](const std::string& /*value*/) {
    throw Error(
        ErrorKind::usage,
        "--user-dir is Python that lmprep cannot run; dropping the flag gives the standard dictionary");
  });
}

}  // namespace lmprep::cli
