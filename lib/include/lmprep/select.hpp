// A new dataset from the rows of others: filtered, decontaminated, deduplicated, mixed and shuffled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/job.hpp"
#include "lmprep/shards.hpp"
#include "lmprep/text.hpp"
#include "lmprep/tokenize.hpp"

namespace lmprep {

enum class Dedup {
  none,
  exact,  ///< Rows with equal ids.
  near,   ///< Those, and rows whose words MinHash finds alike.
};

/// The members have the names and meanings of the tool's flags. An empty string is an absent flag. A row is a
/// document, a sentence, or a pair with its alignment.
struct SelectOptions {
  /// Each names a dataset, all of its shards, or a pair by its split.
  std::vector<std::string> prefixes;
  std::string output;

  /// A condition on the rows' metadata, as TokenizeOptions has one on the records.
  std::string where = {};

  /// Without the delimiter or `</s>`, on each side of a pair.
  std::uint64_t min_tokens = 0;
  std::optional<std::uint64_t> max_tokens = {};
  /// 0 sets no limit.
  double max_ratio = 0;

  /// Any of "gopher-repetition", "gopher-quality" and "fineweb".
  std::vector<std::string> filter = {};
  /// Each is `RULE=VALUE` or `RULE=off`.
  std::vector<std::string> filter_limit = {};

  /// Files of test texts, or datasets.
  std::vector<std::string> exclude = {};
  std::uint32_t ngram = 13;
  /// These say how `exclude` is read. Without keys, each string of a record counts.
  InputFormat input_format = InputFormat::automatic;
  std::vector<std::string> json_keys = {};
  std::string encoding = {};
  InvalidText errors = InvalidText::strict;
  LineEnds line_ends = LineEnds::any;

  /// Datasets whose rows the result must not repeat. An input's own held-out dataset always counts as one.
  std::vector<std::string> against = {};
  Dedup dedup = Dedup::none;
  std::uint32_t shingle = 5;
  std::uint32_t bands = 14;
  std::uint32_t band_size = 8;
  /// Empty means the one that the inputs' manifests name.
  std::string tokenizer_model = {};

  double valid_fraction = 0;
  /// Cuts longer documents into pieces of at most so many tokens, with their delimiters.
  std::optional<std::uint64_t> split_long = {};
  /// One for each of `prefixes`. Without any, each weighs as much as its tokens.
  std::vector<double> weights = {};
  /// Without it, `weights` make the largest mix that repeats nothing.
  std::optional<std::uint64_t> tokens = {};
  bool shuffle = false;
  std::uint64_t seed = 0;

  /// A format's name: "mmap", "lazy", "megatron", "llmc", ... Empty means that of the first input.
  std::string format = {};
  Dtype dtype = Dtype::automatic;
  std::optional<std::uint64_t> shard_tokens = {};
  std::string dropped = {};
  /// Writes no dataset, and needs no `output`.
  bool dry_run = false;
  bool overwrite = false;
  bool sync = false;
  Resources resources = {};
};

void describe(class OptionList& list, SelectOptions& options);

/// Here and below, tokens include each delimiter or `</s>`, and both sides of a pair.
struct SelectedInput {
  std::string name;
  std::uint64_t shards = 1;
  std::uint64_t rows_in = 0;
  std::uint64_t tokens_in = 0;
  /// With every repetition, and without what was held out.
  std::uint64_t rows_out = 0;
  std::uint64_t tokens_out = 0;
  /// `tokens_out` over the tokens that there were to draw from.
  double epochs = 0;
  /// Its part of the result's tokens, from 0 to 1.
  double share = 0;
};

struct DroppedRows {
  /// "where", "min-tokens", "max-tokens", "max-ratio", a filter's name, "exclude", "against",
  /// "dedup-exact", "dedup-near" or "weights".
  std::string reason;
  std::uint64_t rows = 0;
  std::uint64_t tokens = 0;
};

/// What one rule of a filter dropped. A row counts for the first rule that it fails.
struct FilteredRows {
  std::string filter;
  std::string rule;
  std::uint64_t rows = 0;
  std::uint64_t tokens = 0;
};

struct SelectedDataset {
  bool held_out = false;
  /// Paths without a suffix: one for each shard of each side. A dry run has none.
  std::vector<std::string> prefixes;
  std::uint64_t rows = 0;
  std::uint64_t tokens = 0;
};

struct SelectReport {
  std::uint64_t rows_in = 0;
  std::uint64_t tokens_in = 0;
  /// Without what was held out.
  std::uint64_t rows_out = 0;
  std::uint64_t tokens_out = 0;
  /// For each step that can drop rows and was asked for, in the order of the steps.
  std::vector<DroppedRows> dropped = {};
  std::vector<SelectedInput> inputs = {};
  /// The result, and then the held-out rows if they were asked for.
  std::vector<SelectedDataset> datasets = {};
  std::vector<Message> warnings = {};
  Timings timings = {};
  /// Which trainers apply the loss mask. Empty if there is none.
  std::string mask_readers = {};
  /// For each rule of the filters.
  std::vector<FilteredRows> filtered = {};
  /// The documents that `split_long` cut, and the pieces that they became.
  std::uint64_t split_rows = 0;
  std::uint64_t split_pieces = 0;
};

/// Runs the job, with the promises of preprocess().
SelectReport select(const SelectOptions& options, const Monitor& monitor = {});

/// The same in shards, as lmprep/shards.hpp describes.
ShardStatus plan_shards(const SelectOptions& options, const Sharding& sharding,
                        const ShardPlanning& planning = {}, const Monitor& monitor = {});
std::optional<SelectReport> run_stage(const SelectOptions& options, const Sharding& sharding,
                                      const StageTask& task, const Monitor& monitor = {});

}  // namespace lmprep
