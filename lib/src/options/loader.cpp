#include "lmprep/loader.hpp"

#include "lmprep/packed_loader.hpp"
#include "lmprep/token_loader.hpp"
#include "options/common.hpp"

namespace lmprep {
namespace {

template <class Options>
void describe_rows_and_ranks(OptionList& list, Options& options) {
  list.number("sequence-length", options.sequence_length, "Tokens in a row").required();
  list.number("batch-size", options.batch_size, "Rows in a batch, on each rank");
  list.number("seed", options.seed, "Decides the order");
  list.number("rank", options.rank, "This process, from 0");
  list.number("world-size", options.world_size, "The processes that share the batches");
}

}  // namespace

void describe(OptionList& list, TokenLoaderOptions& options) {
  list.paths("data", options.data, "PREFIX", "The datasets to blend").positional().required();
  describe_weights(list, options.weights, "One for each dataset");
  describe_rows_and_ranks(list, options);
  list.number("num-samples", options.num_samples, "Repeat the data until it gives N samples (default: once)");
  list.text("split", options.split, "A,B,C", "The shares of train, valid and test (default: all train)");
  list.choice("part", options.part, {"train", "valid", "test"}, "The share to load");
  list.number("eod", options.eod, "The id that ends a document (default: the manifest's)");
  list.toggle("eod-mask-loss", options.eod_mask_loss, "No loss where the token is eod");
  list.toggle("reset-position-ids", options.reset_position_ids, "Restart the positions after each eod");
  list.toggle("cu-seqlens", options.cu_seqlens, "Give the bounds of the documents in a batch");
  list.number("pad", options.pad, "An id in the data that gets no loss");
  list.number("mid-level-dataset-surplus", options.mid_level_dataset_surplus,
              "Samples to spare in each dataset of a blend");
  list.path("cache", options.cache, "DIR", "Where ranks share the index");
  list.number("delimiter", options.delimiter, "Another name for eod");
  list.number("total-samples", options.total_samples, "The run's length, which does not change its order");
}

void describe(OptionList& list, PackedLoaderOptions& options) {
  list.paths("data", options.data, "PREFIX", "The dataset, or several that are read as one")
      .positional()
      .required();
  describe_rows_and_ranks(list, options);
  list.choice("overlong", options.overlong, {"error", "truncate", "split", "drop"},
              "What becomes of a document that is longer than a row");
  list.toggle("shuffle", options.shuffle, "Shuffle the rows anew for each epoch");
  list.toggle("drop-last", options.drop_last, "Drop the rows that do not fill a last batch on every rank");
  list.number("pad", options.pad, "The id that pads (default: the delimiter, or 0)");
  list.number("delimiter", options.delimiter, "The id that divides a flat file without a manifest");
  list.toggle("pack", options.pack, "Put several documents into a row");
  list.path("cache", options.cache, "DIR", "Where ranks share the packing");
}

void describe(OptionList& list, LoaderOptions& options) {
  list.path("data", options.data, "DIR", "A directory or a prefix, or several as a:b:c")
      .positional()
      .required();
  list.text("split", options.split, "NAME", "The dataset in it");
  list.toggle("combine", options.combine, "Join SPLIT1, SPLIT2, ... to SPLIT (default: only for train)");
  list.number("max-tokens", options.max_tokens, "Tokens in a batch, padding included (default: 8192)");
  list.number("max-sentences", options.max_sentences, "Samples in a batch");
  list.number("required-batch-size-multiple", options.required_batch_size_multiple,
              "Round a batch's samples down to a multiple of N (default: 8)");
  list.number("seed", options.seed, "Decides the order");
  list.toggle("shuffle", options.shuffle, "Shuffle the batches anew for each epoch");
  list.number("rank", options.rank, "This process, from 0");
  list.number("world-size", options.world_size, "The processes that share the batches");
  list.number("pad", options.pad, "The id that pads (default: fairseq's)");
  list.number("eos", options.eos, "The id that ends a sentence (default: the manifest's, or fairseq's)");
  list.toggle("drop-last", options.drop_last, "Drop a last step that has no batch for some rank");
  list.toggle("skip-overlong", options.skip_overlong,
              "Skip samples that are too long (default: only in fairseq's training data)");
  list.number("delimiter", options.delimiter, "Another name for eos");
  list.path("cache", options.cache, "DIR", "Where ranks share the plan of the batches");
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
