#include "lmprep/preprocess.hpp"

#include "options/common.hpp"

namespace lmprep {
namespace {

void describe_texts(OptionList& list, PreprocessOptions& o) {
  list.group(kInputsHeading);
  list.path("trainpref", o.trainpref, "PREFIX", "Training text, from which dictionaries are built")
      .input()
      .recorded(kResumeKeyOnly);
  list.path("validpref", o.validpref, "PREFIX,...", "Validation texts").input().recorded(kResumeKeyOnly);
  list.path("testpref", o.testpref, "PREFIX,...", "Test texts").input().recorded(kResumeKeyOnly);
  list.toggle("only-source", o.only_source, "There is no target side, as for a language model")
      .recorded(kAlways);
  list.text("source-lang", o.source_lang, "LANG", "Read PREFIX.LANG as the source")
      .short_flag('s')
      .recorded(kAlways);
  list.text("target-lang", o.target_lang, "LANG", "Read PREFIX.LANG as the target")
      .short_flag('t')
      .recorded(kAlways);
  list.choice("input-format", o.input_format, {"auto", "jsonl", "json", "csv", "tsv", "lines"},
              "By the file's name (default); lines is plain text");
  list.texts("json-keys", o.json_keys, "KEY",
             "The key or column, or a pair's two (default: text, or translation.LANG)")
      .alias("columns");
  describe_where(list, o.where);
  describe_kept_keys(list, o.keep);
  describe_record_limit(list, o.max_record_bytes);
  list.text("align-suffix", o.align_suffix, "SUFFIX", "Also store the word alignments in PREFIX.SUFFIX")
      .recorded(kResumeKeyOnly);
  list.path("alignfile", o.alignfile, "FILE", "List the word pairs that these alignments link")
      .recorded(kResumeKeyOnly);
}

void describe_dictionaries(OptionList& list, PreprocessOptions& o) {
  list.group("Dictionaries");
  list.path("srcdict", o.srcdict, "FILE", "Use this dictionary for the source").recorded(kAlways);
  list.path("tgtdict", o.tgtdict, "FILE", "Use this dictionary for the target").recorded(kAlways);
  list.toggle("joined-dictionary", o.joined_dictionary, "One dictionary for both sides").recorded(kAlways);
  list.number("thresholdsrc", o.thresholdsrc, "Keep source words that occur at least N times")
      .recorded(kAlways);
  list.number("thresholdtgt", o.thresholdtgt, "The same for the target").recorded(kAlways);
  list.number("nwordssrc", o.nwordssrc, "Keep at most N source symbols, the special ones included")
      .recorded(kAlways);
  list.number("nwordstgt", o.nwordstgt, "The same for the target").recorded(kAlways);
  list.number("padding-factor", o.padding_factor, "Pad the size to a multiple of N").recorded(kAlways);
  list.text("task", o.task, "NAME", "fairseq's task; a few add special symbols").recorded(kAlways);
}

void describe_destination(OptionList& list, PreprocessOptions& o) {
  list.group("Outputs");
  list.path("destdir", o.destdir, "DIR", "Where to write").recorded(kNever);
  list.choice("dataset-impl", o.dataset_impl, {"mmap", "lazy", "cached", "raw"}, "The format")
      .recorded(kAlways);
  list.toggle("dict-only", o.dict_only, "Write only the dictionaries").recorded(kResumeKeyOnly);
  describe_publishing(list, o);
  list.toggle("exact-fairseq", o.exact_fairseq, "Write fairseq's bytes even where they make a wrong dataset")
      .recorded(kAlways);
}

void describe_words(OptionList& list, PreprocessOptions& o) {
  list.group("Text");
  describe_decoding(list, o.text, "On invalid text: stop (default), put U+FFFD, or drop the line");
  list.choice("normalize", o.text.normalize, {"none", "nfc", "nfd", "nfkc", "nfkd"}, "Unicode normalization")
      .recorded(kAlways);
  list.toggle("lowercase", o.text.lowercase, "Lower the case of the text").recorded(kAlways);
  list.choice("segment", o.text.segment, {"spaces", "words"},
              "Split at spaces (default), or at Unicode word boundaries too")
      .recorded(kAlways);
  list.path("subword", o.subword, "FILE|DIR",
            "Apply these BPE codes or this tokenizer first, as fairseq's recipes do")
      .recorded(kAlways);
  // A dataset's manifest has its own side's model as `subword`.
  list.path("subword-src", o.subword_src, "FILE|DIR", "The same for the source alone")
      .recorded(kResumeKeyOnly);
  list.path("subword-tgt", o.subword_tgt, "FILE|DIR", "The same for the target alone")
      .recorded(kResumeKeyOnly);
}

}  // namespace

void describe(OptionList& list, PreprocessOptions& options) {
  describe_texts(list, options);
  describe_dictionaries(list, options);
  describe_destination(list, options);
  describe_words(list, options);
  describe(list, options.resources);
}

}  // namespace lmprep
