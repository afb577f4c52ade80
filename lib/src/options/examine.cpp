#include "lmprep/examine.hpp"

#include "lmprep/options.hpp"

namespace lmprep {
namespace {

void describe_examined_path(OptionList& list, std::string& path) {
  list.path("path", path, "DIR|PREFIX", "A folder of datasets, or one of them").positional().required();
}

void describe_dictionary_choice(OptionList& list, DictionaryChoice& o) {
  list.path("dict", o.dict, "FILE", "The dictionary (default: the one beside the data)");
  list.text("task", o.task, "NAME", "fairseq's task, if it added special symbols and there is no manifest");
  list.path("tokenizer-model", o.tokenizer_model, "FILE|DIR",
            "For subword ids (default: the one that the manifest names)");
}

}  // namespace

void describe(OptionList& list, VerifyOptions& options) {
  describe_examined_path(list, options.path);
  list.toggle("repair", options.repair, "Rebuild wrong offsets from the sizes; keeps PREFIX.idx.orig");
  describe_dictionary_choice(list, options.dictionary);
  describe(list, options.resources);
}

void describe(OptionList& list, InspectOptions& options) {
  describe_examined_path(list, options.path);
  list.number("top", options.top, "List the N commonest tokens");
  describe_dictionary_choice(list, options.dictionary);
  describe(list, options.resources);
}

void describe(OptionList& list, DecodeOptions& options) {
  list.path("prefix", options.prefix, "PREFIX", "The dataset, or a pair without its language")
      .positional()
      .required();
  // The tool has --range for the two.
  list.number("begin", options.begin, "The first sentence or document, from 0")
      .offered(Option::Offer::python_only);
  list.number("end", options.end, "The one after the last (default: all)")
      .offered(Option::Offer::python_only);
  list.toggle("ids", options.ids, "Print the stored ids, the final </s> included");
  list.toggle("no-marks", options.no_marks, "Do not mark what a loss mask trains on");
  list.toggle("remove-bpe", options.remove_bpe, "Join subwords into the text that they were made of");
  list.toggle("origins", options.origins, "Print JSON lines with each row's text, origin and metadata");
  describe_dictionary_choice(list, options.dictionary);
  describe(list, options.resources);
}

void describe(OptionList& list, SearchOptions& options) {
  list.path("prefix", options.prefix, "NAME", "The dataset, or a pair without its language")
      .positional()
      .required();
  list.text("text", options.text, "TEXT", "What to find in the decoded text").positional().required();
  list.toggle("regex", options.regex, "TEXT is a regular expression, in PCRE2's syntax");
  list.toggle("ignore-case", options.ignore_case, "Capitals and small letters match each other");
  list.number("limit", options.limit, "Stop after N documents");
  describe_dictionary_choice(list, options.dictionary);
  describe(list, options.resources);
}

}  // namespace lmprep
