#include "lmprep/tokenize.hpp"

#include "dataset/format.hpp"
#include "options/common.hpp"

namespace lmprep {
namespace {

/// What tokenize and a Tokenizer have in common. The tokenizer's digest covers the last two.
template <class Options>
void describe_encoding(OptionList& list, Options& o) {
  list.toggle("add-bos", o.add_bos, "Start each text with the BOS, unless it does so anyway");
  list.choice("special-strings", o.special_strings, {"auto", "ids", "text"},
              "Whether <|endoftext|> in a text is that token (default: as is usual)");
  list.text("tiktoken-pattern", o.tiktoken_pattern, "PATTERN",
            "For a rank file: gpt2, cl100k, llama3, qwen, o200k, tekken or a regex")
      .recorded(kNever);
  list.texts("tiktoken-special-tokens", o.tiktoken_special_tokens, "TOKEN[=ID]",
             "And its special tokens, numbered on from the ranks")
      .recorded(kNever);
}

void describe_tokenizer(OptionList& list, TokenizeOptions& o) {
  list.group("Tokenizer");
  list.path("tokenizer-model", o.tokenizer_model, "FILE|DIR|NAME",
            "A tokenizer's file or folder, or a model in Hugging Face's cache")
      .recorded(kNever);
  list.path("vocab-file", o.vocab_file, "FILE", "Or a vocabulary like GPT-2's").recorded(kAlways);
  list.path("merge-file", o.merge_file, "FILE", "And its merges").recorded(kAlways);
  list.text("tokenizer-type", o.tokenizer_type, "NAME", "Megatron's name for it; only checked")
      .recorded(kNever);
  list.toggle("append-eod", o.append_eod, "End each document with the delimiter").recorded(kAlways);
  list.text("eod-token", o.eod_token, "TOKEN", "The delimiter (default: the tokenizer's EOS)")
      .recorded(kAlways);
  list.toggle("tokenizer-hf-no-include-special-tokens", o.tokenizer_hf_no_include_special_tokens,
              "Leave out the BOS and EOS that the tokenizer puts around a text")
      .recorded(kAlways);
  describe_encoding(list, o);
}

void describe_datasets(OptionList& list, TokenizeOptions& o) {
  list.group("Outputs");
  list.path("output-prefix", o.output_prefix, "PREFIX",
            "Write PREFIX_KEY_document.bin and .idx; other formats also take DIR/. Also --output")
      .alias("output")
      .required()
      .recorded(kNever);
  list.choice("format", o.format, output_format_names(), "Whose files to write (default: megatron)")
      .recorded(kAlways);
  list.choice("dtype", o.dtype, {"auto", "uint16", "int32"},
              "How ids are stored (default: as the format's own tool would)");
  list.number("shard-tokens", o.shard_tokens, "The most tokens in a file (default: no limit; llm.c: 100M)")
      .counted_in(Option::Unit::items)
      .within({1, 1e18L});
  list.number("valid-fraction", o.valid_fraction, "Hold out about this share of the documents")
      .within({.least = 0, .most = 1, .excludes_most = true})
      .recorded(kAlways);
  list.number("seed", o.seed, "Decides which (default: 0)").recorded(kAlways);
  list.choice("hold-out-by", o.hold_out_by, {"record", "text"},
              "Keep equal texts on one side (default: text), or decide by the whole record");
  describe_publishing(list, o);
}

}  // namespace

void describe(OptionList& list, TokenizerOptions& options) {
  describe_encoding(list, options);
  list.path("merge-file", options.merge_file, "FILE", "The merges of a vocabulary like GPT-2's");
}

void describe(OptionList& list, TokenizeOptions& options) {
  describe_documents(list, options, "A dataset for each key or column; a.b is a nested one");
  describe_tokenizer(list, options);
  describe_datasets(list, options);
  describe(list, options.resources);
}

}  // namespace lmprep
