#include "jobs/select/plan.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/strings.hpp"
#include "dataset/names.hpp"
#include "io/compression/codecs.hpp"
#include "io/path.hpp"
#include "jobs/select/held_out.hpp"
#include "lmprep/wording.hpp"
#include "options/described.hpp"
#include "source/document_input.hpp"
#include "text/encoding.hpp"
#include "tokenizer/files/hub_cache.hpp"

namespace lmprep {
namespace {

constexpr std::uint64_t kNarrowSymbols = 65536;

void check_dropped_name(const std::string& path) {
  const std::optional<os::Status> found = os::status(path);
  const bool names_a_stream = path == "-" || path.starts_with("/dev/std");
  if (names_a_stream || path.ends_with('/') || (found && found->type != os::FileType::regular))
    throw Error(ErrorKind::usage, "--dropped takes the name of a file", path);
  const auto is_suffix = [&](const std::string& suffix) { return path.ends_with(suffix); };
  if (std::ranges::any_of(file_suffixes(), is_suffix))
    throw Error(ErrorKind::usage, "--dropped writes JSON Lines, but this is a name for a dataset", path);
  for (const Codec& codec : codecs()) {
    if (path.ends_with(codec.suffixes.front()))
      throw Error(ErrorKind::usage, "--dropped is not compressed; name it without this suffix", path);
  }
}

void check_select_options(const SelectOptions& o) {
  const SelectOptions usual;
  require(!o.prefixes.empty(), "there are no datasets to select from");
  require(!o.output.empty() || o.dry_run, "--output is required, unless this is a --dry-run");
  require(o.min_tokens <= o.max_tokens.value_or(UINT64_MAX), "--min-tokens is more than --max-tokens");
  require(o.max_ratio == 0 || o.max_ratio >= 1, "--max-ratio must be at least 1");
  require(!o.exclude.empty() ||
              (o.ngram == usual.ngram && o.json_keys.empty() && o.input_format == usual.input_format),
          "--ngram, --json-keys and --input-format have no effect without --exclude");
  require(o.filter_limit.empty() || !o.filter.empty(), "--filter-limit has no effect without --filter");
  require(o.dedup == Dedup::near ||
              (o.shingle == usual.shingle && o.bands == usual.bands && o.band_size == usual.band_size),
          "--shingle, --bands and --band-size have no effect without --dedup near");
  require(o.format.empty() || format_named(o.format) != nullptr,
          fmt::format("--format takes {}, not '{}'", list_some(format_names(), SIZE_MAX), o.format));
  check_encoding_name(o.encoding);
  if (!o.dropped.empty()) check_dropped_name(o.dropped);
  if (o.weights.empty()) return;
  const double sum = std::accumulate(o.weights.begin(), o.weights.end(), 0.0);
  require(std::isfinite(sum) && sum > 0 && std::ranges::min(o.weights) >= 0,
          "--weights takes numbers from 0, and not all of them 0");
}

void check_fit(const SelectPlan& plan) {
  const SelectOptions& o = plan.options;
  const SelectInputs& inputs = plan.inputs;
  const Format& format = *plan.format;
  const bool are_pairs = inputs.tracks.size() > 1 && !inputs.tracks[1].holds_alignments;
  require(o.weights.empty() || o.weights.size() == inputs.names.size(),
          fmt::format("--weights has {} for {}", counted(o.weights.size(), "number"),
                      counted(inputs.names.size(), "input")));
  require(o.max_ratio == 0 || are_pairs,
          "--max-ratio compares the sides of pairs, and the inputs are no pairs");
  require(
      !o.split_long || plan.can_cut_rows(),
      "--split-long cuts documents, but no pairs or rows with a loss mask; drop long ones with --max-tokens");
  if (plan.mixes() && plan.can_cut_rows()) require_room_for_shortened_rows(inputs.names.size());
  require(format.has_documents() || !inputs.format().has_documents(),
          fmt::format("{} needs a dictionary, which a tokenizer's documents lack; choose another --format",
                      format.title));
  require(!format.has_documents() || inputs.tracks.size() == 1,
          fmt::format("{} cannot hold pairs; choose another --format", format.title));
  for (const InputTrack& track : inputs.tracks) {
    for (const Column column : track.columns) {
      require(format.holds(column), fmt::format("{} cannot hold the inputs' {}; choose another --format",
                                                format.title, kColumnTraits[column].title));
    }
  }
  if (!format.has_documents()) return;
  const bool stays = inputs.tracks[0].storage && inputs.tracks[0].storage->format == &format;
  require(
      inputs.delimiter || stays || !format.tokenizing->needs_delimiter,
      fmt::format("{} needs a delimiter, and the documents show none; tokenize them with --append-eod, or "
                  "choose another --format",
                  format.title));
}

Storage output_storage(const InputTrack& track, const Format& format, Dtype dtype) {
  const bool keeps_type = dtype == Dtype::automatic || track.holds_alignments;
  if (keeps_type && track.storage && track.storage->format == &format) return *track.storage;
  if (track.holds_alignments) return format.storage_for(INT32_MAX);
  if (track.symbols) return format.storage_for(*track.symbols, dtype);
  if (track.widest_id <= 2 && format.narrow_below != 0 && dtype != Dtype::int32)
    return {format, IdType::uint16};
  require(format.wide_type && dtype != Dtype::uint16,
          "nothing shows that the ids fit 16 bits; pass --tokenizer-model, or choose another --format");
  return format.storage_for(INT32_MAX, dtype);
}

RowForm form_of_rows(const SelectPlan& plan) {
  const Format& format = *plan.format;
  RowForm form{.delimiter = plan.inputs.delimiter};
  for (const InputTrack& track : plan.inputs.tracks) {
    const std::uint64_t symbols =
        track.symbols.value_or(track.widest_id <= 2 ? kNarrowSymbols : kLongestSentence + 1);
    form.tracks.push_back({.storage = indexed_storage(output_storage(track, format, plan.options.dtype)),
                           .width = symbols <= kNarrowSymbols ? 2U : 4U,
                           .symbols = symbols,
                           .columns = track.columns,
                           .holds_alignments = track.holds_alignments});
    form.has_metadata |= !track.kept_keys.empty();
  }
  if (!format.has_documents()) return form;
  form.delimiter_leads = format.delimiter_leads();
  form.needs_delimiter = format.flat != nullptr && form.delimiter;
  form.keeps_sentences = format.index != nullptr;
  return form;
}

/// The output's name without the languages, and what follows it in each track.
std::pair<std::string, std::vector<std::string>> split_output_name(const SelectPlan& plan) {
  const std::string& output = plan.options.output;
  std::string name = file_name_of(output);
  if (name.empty() && plan.format->flat != nullptr) name = "train";
  const bool is_folder = plan.format->index != nullptr && names_a_folder(output);
  if (!is_stem(name) || is_folder || is_alignment_stem(name))
    throw Error(ErrorKind::usage, "--output takes a prefix, such as data/mix or data-bin/train", output);
  if (plan.format->has_documents()) return {name, {""}};

  std::vector<std::string> tails;
  for (const InputTrack& track : plan.inputs.tracks) tails.push_back(track.tail);
  if (const std::optional<PairName> side = parse_pair_name(name)) {
    require(tails.size() == 1,
            "--output names a pair by its split, such as data-bin/train, and not one side");
    return {side->split, {name.substr(side->split.size())}};
  }
  if (const std::optional<PairName> pair = parse_pair_name("x" + tails[0])) {
    const std::string languages = "." + pair->source + "-" + pair->target;
    if (name.ends_with(languages)) name.resize(name.size() - languages.size());
  }
  return {name, tails};
}

OutputSpec spec_of_track(const SelectPlan& plan, const InputTrack& track) {
  const Format& format = *plan.format;
  const bool keeps_format = track.storage && track.storage->format == &format;
  return {.storage = output_storage(track, format, plan.options.dtype),
          .columns = track.columns,
          .kept_keys = track.kept_keys,
          .tokenizer = plan.inputs.tokenizer_record,
          .tokenizer_name = portable_name(plan.inputs.tokenizer_record.path),
          .chose_id_type = !keeps_format || plan.options.dtype != Dtype::automatic,
          .has_other_split = plan.splits() > 1};
}

void name_outputs(SelectPlan& plan, bool keeps_shards) {
  const Format& format = *plan.format;
  const auto [name, tails] = split_output_name(plan);
  const std::array names = {name, held_out_name(name, format)};
  // A trainer that reads all of a folder needs one for each split.
  const auto folder_of = [&](std::size_t split) { return format.takes_whole_folders() ? names[split] : ""; };
  plan.outputs.resize(plan.splits());
  for (std::size_t split = 0; split < plan.splits(); ++split) {
    for (std::size_t track = 0; track < tails.size(); ++track) {
      OutputSpec spec = spec_of_track(plan, plan.inputs.tracks[track]);
      spec.stem = names[split] + tails[track];
      spec.held_out = split == kHeldOutSplit || plan.inputs.tracks[0].is_all_held_out;
      spec.own_folder = folder_of(split);
      if (spec.has_other_split) {
        spec.folder = spec.own_folder;
      } else {
        spec.unwritten_held_out = {names[kHeldOutSplit] + tails[track], folder_of(kHeldOutSplit)};
      }
      if (format.has_documents() || split == kTrainingSplit) {  // fairseq joins only the shards of `train`
        spec.keeps_parts = keeps_shards;
        spec.shard_tokens = shard_tokens_for(format, plan.options.shard_tokens);
      }
      plan.outputs[split].push_back(std::move(spec));
    }
  }
}

/// Nothing in a bare file says how wide its ids are, so its trainer goes by the size of the vocabulary.
void refuse_unknown_width(const SelectPlan& plan) {
  const InputTrack& track = plan.inputs.tracks[0];
  const bool is_guessed = !track.symbols && track.widest_id > 2 && plan.options.dtype == Dtype::automatic;
  require(
      !is_guessed || !plan.is_newly_read_by_delimiter(),
      "nothing shows the size of the vocabulary, which tells a trainer whether the ids have 16 bits or 32; "
      "pass --tokenizer-model, or --dtype int32 if it has more than 65,536 tokens");
}

void check_outputs(Job& job, const SelectPlan& plan) {
  refuse_unknown_width(plan);
  const std::vector<OutputSpec> specs = plan.all_outputs();
  check_for_trainer(specs, plan.directory, job.warner());
  if (plan.options.tokens) check_shard_count(specs.front(), *plan.options.tokens);
}

/// Tasks may differ in their resources, so those count only for a job that runs whole.
std::uint64_t tokens_in_unit(const Job& job, const RowSet& set, const Sharding* sharding) {
  constexpr std::uint64_t kUsual = 256 * kKiB;
  constexpr std::uint64_t kUnitsInShard = 8;
  if (sharding == nullptr) return job.budget().chunk_bytes;
  return std::clamp<std::uint64_t>(set.tokens() / (kUnitsInShard * sharding->shards), 1, kUsual);
}

SelectPlan complete_plan(Job& job, SelectPlan plan, const Sharding* sharding) {
  const SelectOptions& options = plan.options;
  plan.format = options.format.empty() ? &plan.inputs.format() : format_named(options.format);
  check_fit(plan);
  const bool keeps_shards = sharding != nullptr && sharding->keep_shards;
  require(!plan.inputs.tracks.back().holds_alignments || (!keeps_shards && !options.shard_tokens),
          "fairseq reads alignments from one file only, so they go with neither --shard-tokens nor "
          "--keep-shards");
  if (options.split_long && !plan.inputs.tracks[0].detokenizer) {
    job.warn(
        {"no tokenizer or dictionary shows where lines and characters end, so --split-long cuts anywhere; "
         "pass --tokenizer-model",
         plan.inputs.names.front()});
  }
  plan.parts = sharding != nullptr ? sharding->shards : 1;
  plan.is_sharded = sharding != nullptr;
  plan.quality = choose_quality_filters(options.filter, options.filter_limit);
  plan.tests = find_test_sources(job, options);
  plan.inputs.set.form = form_of_rows(plan);
  plan.inputs.set.cut_units(tokens_in_unit(job, plan.set(), sharding));
  require(plan.set().units.size() <= UINT32_MAX, "the inputs are too large for one job");
  if (options.output.empty()) return plan;
  plan.directory = directory_of(options.output);
  name_outputs(plan, keeps_shards);
  check_outputs(job, plan);
  return plan;
}

}  // namespace

std::vector<std::string> SelectPlan::stems(std::size_t split) const {
  std::vector<std::string> all;
  for (const OutputSpec& spec : outputs[split]) all.push_back(spec.stem);
  return all;
}

std::vector<OutputSpec> SelectPlan::all_outputs() const {
  std::vector<OutputSpec> all;
  for (const std::vector<OutputSpec>& split : outputs) all.insert(all.end(), split.begin(), split.end());
  return all;
}

FileIdentities SelectPlan::input_identities() const {
  FileIdentities identities = identities_of(tests.texts);
  for (const SelectInputs& dataset : tests.datasets) {
    for (const RowFile& file : dataset.set.files) identities.insert(file.status.identity);
  }
  for (const RowFile& file : set().files) identities.insert(file.status.identity);
  for (const InputTrack& track : inputs.tracks) {
    if (const auto dictionary = os::status(track.dictionary_path)) identities.insert(dictionary->identity);
  }
  return identities;
}

SelectPlan plan_selection(Job& job, const SelectOptions& options, const Sharding* sharding) {
  check_options(options);
  check_select_options(options);
  const std::shared_ptr<const Condition> where = parse_where(options.where);
  return complete_plan(job, {options, open_select_inputs(job, options, where.get()), where}, sharding);
}

SelectPlan plan_selection(Job& job, const SelectOptions& options, const Sharding& sharding,
                          ListedInputs listed) {
  SelectInputs inputs = reopen_select_inputs(job, options, std::move(listed));
  return complete_plan(job, {options, std::move(inputs), parse_where(options.where)}, &sharding);
}

}  // namespace lmprep
