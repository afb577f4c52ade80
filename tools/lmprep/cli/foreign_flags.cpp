#include "cli/foreign_flags.hpp"

#include <fmt/core.h>

#include <sstream>

#include "console/console.hpp"

namespace lmprep::cli {
namespace {

using ForeignAction = std::function<void(const std::string& name, const std::string& value)>;

/// `names` has spaces between them. An empty `value_name` makes toggles.
void declare_hidden(OptionList& flags, const std::string& names, const std::string& value_name,
                    const ForeignAction& act) {
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    Option& flag = flags.action(name, value_name, "", [=](const std::string& value) { act(name, value); });
    flag.is_list = value_name == "VALUES";
  }
}

void ignore_flag(const std::string& /*name*/, const std::string& /*value*/) {}

void ignore_number(const std::string& name, const std::string& value) {
  parse_number<std::uint64_t>("--" + name, value);
}

void refuse_megatron_flag(const std::string& name, const std::string& /*value*/) {
  throw Error(ErrorKind::usage, "lmprep does not implement Megatron's --" + name);
}

void require_mmap(const std::string& name, const std::string& value) {
  if (value == "mmap") return;
  throw Error(ErrorKind::usage,
              fmt::format("--{} {} is a format that Megatron no longer reads; use mmap", name, value));
}

void refuse_user_dir(const std::string& /*name*/, const std::string& /*value*/) {
  throw Error(ErrorKind::usage,
              "--user-dir is Python that lmprep cannot run; dropping the flag gives the standard dictionary");
}

/// fairseq lists two formats that only its readers have.
void explain_unwritable_formats(Option& layout) {
  layout.set = [set = layout.set](const Option::Words& words) {
    if (words[0] != "huffman" && words[0] != "fasta") return set(words);
    throw Error(ErrorKind::usage,
                "--dataset-impl " + words[0] + " cannot be written, by fairseq-preprocess either; use mmap");
  };
}

}  // namespace

void declare_fairseq_flags(OptionList& flags, std::vector<Message>& warnings) {
  declare_hidden(flags,
                 "amp azureml-logging bf16 cpu fp16 fp16-no-flatten-grads memory-efficient-bf16 "
                 "memory-efficient-fp16 no-progress-bar on-cpu-convert-precision profile reset-logging "
                 "suppress-crashes tpu use-plasma-view",
                 "", ignore_flag);
  declare_hidden(flags,
                 "aim-repo aim-run-hash all-gather-list-size amp-batch-retries amp-init-scale "
                 "amp-scale-window criterion empty-cache-freq fp16-init-scale fp16-scale-tolerance "
                 "fp16-scale-window log-file log-format log-interval lr-scheduler min-loss-scale "
                 "model-parallel-size optimizer plasma-path quantization-config-path scoring seed "
                 "tensorboard-logdir threshold-loss-scale wandb-project",
                 "VALUE", ignore_flag);
  const auto warn_of_no_effect = [&warnings](const std::string& name, const std::string& value) {
    warnings.push_back({fmt::format(
        "--{} {} has no effect, as in fairseq: the text is only split at spaces; apply it beforehand, or see "
        "--subword",
        name, value)});
    warn_once(warnings.back());
  };
  declare_hidden(flags, "bpe tokenizer", "NAME", warn_of_no_effect);
  declare_hidden(flags, "user-dir", "DIR", refuse_user_dir);
  explain_unwritable_formats(flags.named("dataset-impl"));
}

void declare_megatron_flags(OptionList& flags) {
  flags.named("json-keys").alias("json-key");
  declare_hidden(flags, "log-interval partitions chunk-size", "N", ignore_number);
  declare_hidden(flags, "keep-sequential-samples", "", ignore_flag);
  declare_hidden(flags, "dataset-impl", "NAME", require_mmap);
  declare_hidden(flags,
                 "split-sentences keep-newlines find-optimal-num-workers trust-remote-code legacy-tokenizer "
                 "tokenizer-sentencepiece-legacy tokenizer-hf-use-fast tokenizer-hf-no-use-fast "
                 "tokenizer-hf-include-special-tokens",
                 "", refuse_megatron_flag);
  declare_hidden(flags,
                 "lang workers-to-check max-documents performance-dir vocab-size padded-vocab-size "
                 "vocab-extra-ids tokenizer-metadata tokenizer-special-tokens tiktoken-num-special-tokens",
                 "VALUES", refuse_megatron_flag);
}

}  // namespace lmprep::cli
