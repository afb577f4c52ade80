#include "jobs/select/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "dataset/names.hpp"
#include "io/path.hpp"
#include "jobs/select/report.hpp"
#include "options/described.hpp"
#include "output/gather/gather.hpp"
#include "output/packed_arrays.hpp"

namespace lmprep {
namespace {

/// The inputs' own options stay, since later checks need to know how the ids were made, but for those that
/// select has too.
ManifestOptions selection_options(const SelectPlan& plan, ManifestOptions inherited) {
  SelectOptions described;
  OptionList list;
  describe(list, described);
  for (const Option& option : list.all()) {
    if (option.record == Option::Record::changed) inherited.erase(option.name);
  }
  inherited.erase("dataset-impl");
  ManifestOptions options = manifest_options(plan.options);
  options["format"] = std::string(plan.format->name);
  options.merge(inherited);
  return options;
}

std::vector<Manifest::Step> steps_taken(const SelectPlan& plan, const Outcome& outcome,
                                        const SelectReport& report) {
  std::vector<Manifest::Step> steps;
  for (const DroppedRows& step : report.dropped) {
    Manifest::Step& taken = steps.emplace_back(Manifest::Step{step.reason, step.rows, step.tokens});
    if (step.reason == "exclude") {
      taken.hash = outcome.test_hash.at(0);
      taken.compared_with = plan.options.exclude;
    }
    if (step.reason == "against") taken.compared_with = plan.inputs.references;
    for (const FilteredRows& rule : report.filtered) {
      if (rule.filter == step.reason) taken.rules.push_back({rule.rule, rule.rows, rule.tokens});
    }
  }
  const auto before_draw = [&] { return steps.end() - (plan.mixes() ? 1 : 0); };
  if (plan.splits() > 1) {
    const SelectedDataset& held_out = report.datasets[kHeldOutSplit];
    steps.insert(before_draw(), {"valid-fraction", held_out.rows, held_out.tokens});
  }
  if (plan.options.split_long) steps.insert(before_draw(), {"split-long"});
  if (plan.options.shuffle) steps.push_back({"shuffle"});
  return steps;
}

/// Held-out rows are not counted by input.
std::vector<Manifest::Share> shares_of(const SelectReport& report, std::size_t split) {
  std::vector<Manifest::Share> shares;
  if (split == kHeldOutSplit) return shares;
  for (const SelectedInput& input : report.inputs)
    shares.push_back({input.name, input.tokens_in, input.tokens_out, input.epochs});
  return shares;
}

/// By its own draws, or by those of an earlier job. Held-out rows are never drawn.
bool repeats_rows(const SelectPlan& plan, const Outcome& outcome, std::size_t split) {
  const std::optional<Manifest>& origin = plan.inputs.tracks[0].origin;
  if (origin && origin->repeated_rows && plan.options.dedup == Dedup::none) return true;
  const auto is_drawn_again = [](const InputCounts& input) { return input.out.rows > input.left.rows; };
  return split == kTrainingSplit && std::ranges::any_of(outcome.inputs, is_drawn_again);
}

std::uint64_t cut_at(const SelectPlan& plan) {
  const std::optional<Manifest>& origin = plan.inputs.tracks[0].origin;
  return plan.options.split_long.value_or(origin ? origin->cut_at : 0);
}

/// A beginning that is shortened again still stands for its first document.
std::set<ShortenedRow> shortened_rows(const Manifest& origin, const Outcome& outcome) {
  const std::set<ShortenedRow>& earlier = origin.shortened_rows;
  std::set<ShortenedRow> all = earlier;
  for (const ShortenedRow& row : outcome.shortened_rows) {
    all.insert(row);
    auto first = earlier.lower_bound({row.whole, {}});
    for (; first != earlier.end() && first->beginning == row.whole; ++first)
      all.insert({row.beginning, first->whole});
  }
  return all;
}

Manifest selection_manifest(const SelectPlan& plan, const Outcome& outcome, const InputTrack& track) {
  const Manifest origin = track.origin.value_or(Manifest());
  Manifest manifest{
      .command = "select", .options = selection_options(plan, origin.options), .subword = origin.subword};
  manifest.history = track.history;
  manifest.shortened_rows = shortened_rows(origin, outcome);
  const std::vector<RowFile>& files = plan.set().files;
  for (const RowShard& shard : plan.set().shards) {
    if (plan.is_reference(shard)) break;
    for (std::size_t file = shard.first_file; file < shard.first_file + shard.files; ++file)
      manifest.inputs.push_back({files[file].path, files[file].status.size, outcome.file_hashes[file]});
  }
  const Manifest::TokenizerRecord& tokenizer = plan.inputs.tokenizer_record;
  if (plan.format->has_documents() && tokenizer.symbols != 0) manifest.tokenizer = tokenizer;
  return manifest;
}

std::optional<Manifest::DictionaryRecord> stage_dictionary_of(const SelectPlan& plan, std::size_t number,
                                                              OutputSet& outputs) {
  const InputTrack& track = plan.inputs.tracks[number];
  if (plan.format->has_documents() || track.holds_alignments) return std::nullopt;
  const std::string name = dictionary_name_for(plan.stems(kTrainingSplit)[number]).value();
  if (track.vocabulary) return outputs.adopt_dictionary(name, *track.vocabulary);
  std::optional<Manifest::DictionaryRecord> record = track.origin ? track.origin->dictionary : std::nullopt;
  const std::string path = outputs.path_of(name);
  if (!os::exists(path) || (record && digest_file(path) == record->digest)) return record;
  throw Error(
      ErrorKind::exists,
      fmt::format("nothing shows that this is the inputs' dictionary; put theirs at {}, or choose another "
                  "folder for --output",
                  track.dictionary_path),
      path);
}

}  // namespace

void claim_selection(const SelectPlan& plan, OutputSet& outputs) {
  outputs.protect(plan.input_identities());
  if (!plan.options.dropped.empty()) outputs.claim_file(outputs.staging().name_of(plan.options.dropped));
  if (plan.options.dry_run) return;
  outputs.claim(plan.all_outputs());
  refuse_rest_of_pair(plan, outputs);
}

void refuse_rest_of_pair(const SelectPlan& plan, const OutputSet& outputs) {
  for (std::size_t split = 0; split < plan.splits(); ++split) {
    const std::vector<std::string> stems = plan.stems(split);
    const std::optional<PairName> pair = parse_pair_name(stems[0]);
    if (!pair) continue;
    for (const std::string& stem : {pair->other_stem(), pair->alignment_stem()}) {
      if (std::ranges::count(stems, stem) != 0 || !has_bin_or_index(outputs.path_of(stem))) continue;
      throw Error(
          ErrorKind::exists,
          "this would not match the new rows; select it with them, by the name of its split, or move it away",
          outputs.path_of(stem));
    }
  }
}

void check_dictionaries(const SelectPlan& plan, OutputSet& outputs) {
  for (std::size_t track = 0; track < plan.inputs.tracks.size(); ++track)
    stage_dictionary_of(plan, track, outputs);
}

std::vector<EncodedPart> gather_part(Job& job, const SelectPlan& plan, const BlockSource& choice,
                                     std::size_t part, const PartWriter::Fill& fill_from_bucket,
                                     OutputSet& outputs) {
  WindowStarts windows;
  unpack_arrays(choice.read_only_block(channel_of(Sent::windows, part)), windows);
  PartWriter writer(job, plan.set(), std::move(windows), plan.outputs[part / plan.parts], outputs);
  if (plan.options.shuffle) return writer.write(fill_from_bucket);
  StreamedRows rows(job, plan.set(), choice, channel_of(Sent::picks, part));
  return writer.write(std::bind_front(&StreamedRows::fill, &rows));
}

std::vector<OutputSpec> output_specs_of(const SelectPlan& plan, const Outcome& outcome) {
  std::vector<OutputSpec> specs;
  for (std::size_t split = 0; split < plan.splits(); ++split) {
    for (std::size_t track = 0; track < plan.outputs[split].size(); ++track) {
      OutputSpec& spec = specs.emplace_back(plan.outputs[split][track]);
      for (const RowAmount& end : outcome.shard_ends[split]) {
        const std::uint64_t documents = plan.format->has_documents() ? end.rows : 0;
        spec.shard_ends.push_back({end.sentences_in(track), documents, end.tokens[track]});
      }
    }
  }
  return specs;
}

SelectReport stage_selection(const SelectPlan& plan, const Outcome& outcome, std::vector<OutputPlan>& planned,
                             const std::optional<ExistingFile>& dropped, OutputSet& outputs) {
  for (const RowFile& file : plan.set().files) file.check_unchanged();
  SelectReport report = report_outcome(plan, outcome);
  report.mask_readers = mask_readers_of(planned.front().spec);

  std::vector<Manifest> manifests;  // by track
  for (std::size_t track = 0; track < plan.inputs.tracks.size(); ++track) {
    Manifest manifest = selection_manifest(plan, outcome, plan.inputs.tracks[track]);
    manifest.steps = steps_taken(plan, outcome, report);
    manifest.dictionary = stage_dictionary_of(plan, track, outputs);
    manifests.push_back(std::move(manifest));
  }

  auto output = planned.begin();
  for (std::size_t split = 0; split < plan.splits(); ++split) {
    for (Manifest& manifest : manifests) {
      manifest.repeated_rows = repeats_rows(plan, outcome, split);
      manifest.cut_at = split == kHeldOutSplit ? 0 : cut_at(plan);
      manifest.shares = shares_of(report, split);
      outputs.stage(*output, manifest);
      for (const std::string& stem : output->stems())
        report.datasets[split].prefixes.push_back(sibling_of(plan.options.output, stem));
      ++output;
    }
  }
  if (dropped) outputs.stage_file(outputs.staging().name_of(plan.options.dropped), *dropped);
  return report;
}

}  // namespace lmprep
