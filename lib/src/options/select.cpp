#include "lmprep/select.hpp"

#include "dataset/format.hpp"
#include "options/common.hpp"

namespace lmprep {
namespace {

void describe_row_steps(OptionList& list, SelectOptions& o) {
  constexpr auto kItems = Option::Unit::items;
  list.group("Steps, in the order in which they run");
  describe_where(list, o.where);
  list.named("where").help = "Keep only rows with such metadata: \"lang == 'en' and score >= 3\"";
  list.number("min-tokens", o.min_tokens, "Drop shorter rows; the delimiter or </s> does not count")
      .counted_in(kItems);
  list.number("max-tokens", o.max_tokens, "Drop longer rows, likewise").counted_in(kItems);
  list.number("max-ratio", o.max_ratio, "Drop pairs with one side over F times as long as the other");
  list.texts("filter", o.filter, "NAME",
             "Drop rows that fail these of gopher-repetition, gopher-quality and fineweb");
  list.texts("filter-limit", o.filter_limit, "RULE=VALUE",
             "Change a rule's limit, or turn it off with RULE=off");
  list.paths("exclude", o.exclude, "FILE",
             "Drop rows that share a run of words with these texts or datasets");
  list.number("ngram", o.ngram, "The words in such a run").within({1, 1000});
  list.paths("against", o.against, "NAME",
             "Drop rows that repeat a row of these datasets, by --dedup's rule");
  list.choice("dedup", o.dedup, {"none", "exact", "near"},
              "Keep the first of rows with equal ids, or also with similar words");
  list.number("valid-fraction", o.valid_fraction, "Hold out about this share of the rows, by their ids")
      .within({.least = 0, .most = 1, .excludes_most = true});
  list.number("split-long", o.split_long, "Cut longer documents into pieces, at line ends where it can")
      .counted_in(kItems)
      .within({2, 1e18L});
  describe_weights(list, o.weights, "Each input's share of the tokens (default: as its size)").type =
      Option::Type::real;
  list.number("tokens", o.tokens, "Draw so many, such as 10B (default: all that fit without repeats)")
      .counted_in(kItems)
      .within({1, 1e18L});
  list.toggle("shuffle", o.shuffle, "Put all rows in a random order");
  list.number("seed", o.seed, "Decides that order, and what is drawn (default: 0)");
}

void describe_row_words(OptionList& list, SelectOptions& o) {
  list.group("Words, for --filter, --exclude and --dedup near");
  list.path("tokenizer-model", o.tokenizer_model, "FILE|DIR",
            "The inputs' tokenizer (default: their manifests')")
      .recorded(kResumeKeyOnly);
  list.number("shingle", o.shingle, "The words in each run that MinHash compares").within({1, 1000});
  list.number("bands", o.bands, "MinHash's bands; more find less similar rows").within({1, 256});
  list.number("band-size", o.band_size, "The hashes in a band; more need more similar rows").within({1, 256});

  list.group("Test texts (a file, compressed or not; a folder; ARCHIVE/MEMBER; a quoted glob)");
  list.choice("input-format", o.input_format, {"auto", "jsonl", "json", "csv", "tsv", "lines", "text"},
              "By the file's name (default); lines has a text a line, and text a text a file")
      .recorded(kResumeKeyOnly);
  list.texts("json-keys", o.json_keys, "KEY", "Only these keys or columns (default: every string)")
      .alias("columns")
      .recorded(kResumeKeyOnly);
  describe_decoding(list, o, "On a bad record: stop (default), mend its UTF-8, or pass over it");
  for (const char* name : {"encoding", "errors", "line-ends"}) list.named(name).recorded(kResumeKeyOnly);
}

void describe_selected(OptionList& list, SelectOptions& o) {
  list.group("Outputs");
  list.path("output", o.output, "PREFIX", "The new dataset; its folder also gets the dictionaries")
      .recorded(kNever);
  const Option::Words formats = format_names();
  list.text("format", o.format, between_bars(formats), "The format to write (default: the first input's)")
      .choices = formats;
  list.choice("dtype", o.dtype, {"auto", "uint16", "int32"},
              "How ids are stored (default: as in the inputs, or as the new format's own tool would)");
  list.number("shard-tokens", o.shard_tokens, "The most tokens in a file (default: no limit; llm.c: 100M)")
      .counted_in(Option::Unit::items)
      .within({1, 1e18L});
  list.path("dropped", o.dropped, "FILE", "List each dropped row with its reason, as JSON Lines")
      .recorded(kResumeKeyOnly);
  list.toggle("dry-run", o.dry_run, "Only count, and write no dataset").recorded(kNever);
  describe_publishing(list, o);
}

}  // namespace

void describe(OptionList& list, SelectOptions& options) {
  list.paths("prefixes", options.prefixes, "PREFIX", "The datasets, in order; a pair is named by its split")
      .positional()
      .required()
      .recorded(kResumeKeyOnly);
  describe_row_steps(list, options);
  describe_row_words(list, options);
  describe_selected(list, options);
  describe(list, options.resources);
}

}  // namespace lmprep
