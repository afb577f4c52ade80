#include "lmprep/learn.hpp"

#include "options/common.hpp"

namespace lmprep {
namespace {

void describe_learned_model(OptionList& list, LearnBpeOptions& o) {
  list.group("Model");
  list.choice("type", o.type, {"byte-level", "codes"},
              "A folder for AutoTokenizer (default), or subword-nmt's codes");
  list.number("vocab-size", o.vocab_size, "Stop at N tokens, with the special ones and the alphabet")
      .within({1, INT32_MAX});
  list.number("merges", o.merges, "Or stop after N merges").within({1, INT32_MAX});
  list.number("min-frequency", o.min_frequency, "Merge no rarer pair (default: 2 for codes, else 1)")
      .within({0, INT64_MAX});
  list.texts("special-tokens", o.special_tokens, "TOKEN", "These get the first ids");
  list.path("like", o.like, "FILE|DIR",
            "Take the normalizer, pattern and special tokens of this byte-level BPE")
      .recorded(kNever);
}

}  // namespace

void describe(OptionList& list, LearnBpeOptions& options) {
  describe_documents(list, options, "Learn from these keys or columns; a.b is a nested one");
  describe_learned_model(list, options);
  list.group("Outputs");
  list.path("output", options.output, "PATH", "The tokenizer's folder, or the file of codes")
      .required()
      .recorded(kNever);
  describe_publishing(list, options);
  describe(list, options.resources);
}

}  // namespace lmprep
