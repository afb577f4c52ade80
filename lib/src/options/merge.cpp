#include "lmprep/merge.hpp"

#include "options/common.hpp"

namespace lmprep {

void describe(OptionList& list, MergeOptions& options) {
  list.paths("prefixes", options.prefixes, "PREFIX", "The datasets, in order").positional().required();
  list.path("output", options.output, "PREFIX", "The new dataset; its folder also gets the dictionary")
      .required();
  describe_publishing(list, options);
  describe(list, options.resources);
}

void describe(OptionList& list, MergeDictionariesOptions& options) {
  list.paths("inputs", options.inputs, "FILE", "Dictionaries, made without limits").positional().required();
  list.number("thresholdsrc", options.thresholdsrc, "Keep words that occur at least N times in all");
  list.number("nwordssrc", options.nwordssrc, "Keep at most N symbols, the special ones included");
  list.number("padding-factor", options.padding_factor, "Pad the size to a multiple of N");
  list.path("output", options.output, "FILE", "The new dictionary").required();
  describe_publishing(list, options);
  describe(list, options.resources);
}

void describe(OptionList& list, ConvertDictionaryOptions& options) {
  list.path("input", options.input, "FILE", "A SentencePiece .vocab, or a word a line")
      .positional()
      .required();
  list.path("output", options.output, "FILE", "The new dictionary").required();
  describe_publishing(list, options);
  describe(list, options.resources);
}

}  // namespace lmprep
