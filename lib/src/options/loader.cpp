#include "lmprep/loader.hpp"

#include "lmprep/options.hpp"

namespace lmprep {

void describe(OptionList& list, LoaderOptions& options) {
  list.path("data", options.data, "DIR", "A directory, or several as a:b:c").positional().required();
  list.text("split", options.split, "NAME", "The dataset in it");
  list.toggle("combine", options.combine, "Join SPLIT1, SPLIT2, ... to SPLIT (default: only for train)");
  list.number("max-tokens", options.max_tokens, "Tokens in a batch, padding included");
  list.number("max-sentences", options.max_sentences, "Samples in a batch");
  list.number("required-batch-size-multiple", options.required_batch_size_multiple,
              "Round a batch's samples down to a multiple of N");
  list.number("seed", options.seed, "Decides the order");
  list.toggle("shuffle", options.shuffle, "Shuffle the batches anew for each epoch");
  list.number("rank", options.rank, "This process, from 0");
  list.number("world-size", options.world_size, "The processes that share the batches");
  list.number("pad", options.pad, "The id that pads (default: fairseq's)");
  list.number("eos", options.eos, "The id that ends a sentence (default: fairseq's)");
}

void describe(OptionList& list, LanguageModelOptions& options) {
  list.number("tokens-per-sample", options.tokens_per_sample, "Tokens in a sample");
  list.choice("sample-break-mode", options.sample_break_mode, {"none", "complete", "complete_doc", "eos"},
              "Where samples end");
}

void describe(OptionList& list, TranslationOptions& options) {
  list.text("source-lang", options.source_lang, "LANG", "The source (default: that of the only pair)");
  list.text("target-lang", options.target_lang, "LANG", "The target");
  list.number("max-source-positions", options.max_source_positions, "Skip pairs with a longer source");
  list.number("max-target-positions", options.max_target_positions, "The same for the target");
  list.toggle("left-pad-source", options.left_pad_source, "Pad sources on the left");
  list.toggle("left-pad-target", options.left_pad_target, "The same for targets");
  list.number("upsample-primary", options.upsample_primary, "Repeat SPLIT N times if SPLIT1 joins it");
}

}  // namespace lmprep
