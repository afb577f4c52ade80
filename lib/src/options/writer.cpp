#include "lmprep/writer.hpp"

#include "options/common.hpp"

namespace lmprep {

void describe(OptionList& list, DatasetOptions& options) {
  list.number("delimiter", options.delimiter,
              "The id that divides a flat file without a manifest into documents");
  list.toggle("combine", options.combine,
              "Join PREFIX1, PREFIX2, ... to PREFIX (default: if one run wrote them)");
}

// `dictionary` and `tokenizer` are objects, which no words can stand for.
void describe(OptionList& list, WriterOptions& options) {
  list.path("prefix", options.prefix, "PREFIX", "The new dataset, without .bin or .idx")
      .positional()
      .required();
  list.number("vocab-size", options.vocab_size, "Bounds the ids where there is no dictionary");
  list.choice("layout", options.layout, {"mmap", "lazy", "megatron"}, "The format");
  describe_publishing(list, options);
}

}  // namespace lmprep
