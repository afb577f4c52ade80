// The jobs. Their keywords have the names of the tool's flags, and lmprep/jobs.py lists their types.
#include "keywords.hpp"
#include "reports.hpp"
#include "watch.hpp"

namespace lmprep::python {
namespace {

void read(Keywords& keywords, Resources& resources) {
  keywords.read("workers", resources.workers);
  keywords.read("kernel", resources.kernel);
  keywords.read("memory_bytes", resources.memory_bytes);
}

template <class Options>
void read_decoding(Keywords& keywords, Options& options) {
  keywords.read("encoding", options.encoding);
  keywords.choose("errors", options.errors, {"strict", "replace", "skip"});
  keywords.choose("line_ends", options.line_ends, {"any", "lf"});
}

void read(Keywords& keywords, TextOptions& text) {
  read_decoding(keywords, text);
  keywords.choose("normalize", text.normalize, {"none", "nfc", "nfd", "nfkc", "nfkd"});
  keywords.read("lowercase", text.lowercase);
  keywords.choose("segment", text.segment, {"spaces", "words"});
}

void read(Keywords& keywords, DictionaryChoice& choice) {
  keywords.read("dict", choice.dict);
  keywords.read("task", choice.task);
  keywords.read("tokenizer_model", choice.tokenizer_model);
}

template <class Options>
void read_publishing(Keywords& keywords, Options& options) {
  keywords.read("overwrite", options.overwrite);
  keywords.read("sync", options.sync);
}

void read(Keywords& keywords, PreprocessOptions& options) {
  keywords.read("trainpref", options.trainpref);
  keywords.read("validpref", options.validpref);
  keywords.read("testpref", options.testpref);
  keywords.read("destdir", options.destdir);
  keywords.read("source_lang", options.source_lang);
  keywords.read("target_lang", options.target_lang);
  keywords.read("only_source", options.only_source);
  keywords.read("srcdict", options.srcdict);
  keywords.read("tgtdict", options.tgtdict);
  keywords.read("joined_dictionary", options.joined_dictionary);
  keywords.read("thresholdsrc", options.thresholdsrc);
  keywords.read("thresholdtgt", options.thresholdtgt);
  keywords.read("nwordssrc", options.nwordssrc);
  keywords.read("nwordstgt", options.nwordstgt);
  keywords.read("padding_factor", options.padding_factor);
  keywords.read("task", options.task);
  keywords.read("dict_only", options.dict_only);
  keywords.choose("dataset_impl", options.dataset_impl, {"mmap", "lazy", "cached", "raw"});
  keywords.read("align_suffix", options.align_suffix);
  keywords.read("alignfile", options.alignfile);
  keywords.read("exact_fairseq", options.exact_fairseq);
  keywords.read("subword", options.subword);
  read_publishing(keywords, options);
  read(keywords, options.text);
}

void read(Keywords& keywords, TokenizeOptions& options) {
  keywords.read("input", options.input);
  keywords.choose("input_format", options.input_format, {"jsonl", "lines", "text"});
  keywords.read("json_keys", options.json_keys);
  keywords.read("max_record_bytes", options.max_record_bytes);
  keywords.read("tokenizer_model", options.tokenizer_model);
  keywords.read("vocab_file", options.vocab_file);
  keywords.read("merge_file", options.merge_file);
  keywords.read("tokenizer_type", options.tokenizer_type);
  keywords.read("tokenizer_hf_no_include_special_tokens", options.tokenizer_hf_no_include_special_tokens);
  keywords.read("append_eod", options.append_eod);
  keywords.read("eod_token", options.eod_token);
  keywords.read("output_prefix", options.output_prefix);
  keywords.choose("format", options.format, {"megatron", "nanogpt", "llmc"});
  keywords.read("shard_tokens", options.shard_tokens);
  keywords.read("valid_fraction", options.valid_fraction);
  keywords.read("seed", options.seed);
  keywords.choose("dtype", options.dtype, {"auto", "uint16", "int32"});
  keywords.choose("hold_out_by", options.hold_out_by, {"record", "text"});
  read_decoding(keywords, options);
  read_publishing(keywords, options);
}

void read(Keywords& keywords, VerifyOptions& options) {
  keywords.read("path", options.path);
  keywords.read("repair", options.repair);
  read(keywords, options.dictionary);
}

void read(Keywords& keywords, InspectOptions& options) {
  keywords.read("path", options.path);
  keywords.read("top", options.top);
  read(keywords, options.dictionary);
}

void read(Keywords& keywords, MergeOptions& options) {
  keywords.read("prefixes", options.prefixes);
  keywords.read("output", options.output);
  read_publishing(keywords, options);
}

void read(Keywords& keywords, MergeDictionariesOptions& options) {
  keywords.read("inputs", options.inputs);
  keywords.read("output", options.output);
  keywords.read("thresholdsrc", options.thresholdsrc);
  keywords.read("nwordssrc", options.nwordssrc);
  keywords.read("padding_factor", options.padding_factor);
  read_publishing(keywords, options);
}

void read(Keywords& keywords, ConvertDictionaryOptions& options) {
  keywords.read("input", options.input);
  keywords.read("output", options.output);
  read_publishing(keywords, options);
}

template <class Options, class Report>
void bind_job(nb::module_& module, const char* name, Report (*job)(const Options&, const Monitor&)) {
  module.def(name, [job](const nb::kwargs& given) {
    Keywords keywords(given);
    Options options;
    read(keywords, options);
    read(keywords, options.resources);
    Watch watch(keywords.take("on_progress"));
    keywords.finish();
    return to_python(watch.run([&] { return job(options, watch.monitor()); }));
  });
}

}  // namespace

void bind_jobs(nb::module_& module) {
  bind_job(module, "preprocess", preprocess);
  bind_job(module, "tokenize", tokenize);
  bind_job(module, "verify", verify);
  bind_job(module, "inspect", inspect);
  bind_job(module, "merge", merge);
  bind_job(module, "merge_dictionaries", merge_dictionaries);
  bind_job(module, "convert_dictionary", convert_dictionary);
}

}  // namespace lmprep::python
