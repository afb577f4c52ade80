#include "jobs/select/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>
#include <utility>

#include "base/strings.hpp"
#include "dataset/compatibility/check.hpp"
#include "dataset/history.hpp"
#include "dataset/recorded_tokenizer.hpp"
#include "dataset/view.hpp"
#include "io/path.hpp"
#include "jobs/select/delimiter.hpp"
#include "jobs/select/held_out.hpp"
#include "jobs/select/steps/where.hpp"

namespace lmprep {
namespace {

/// The sides that an input has, for comparing it with others, and for messages.
std::vector<std::string> tails_of(const DatasetView& input) {
  std::vector<std::string> tails;
  for (const DatasetView::Side& side : input.sides) tails.push_back(side.tail);
  return tails;
}

void require_same_sides(const DatasetView& input, const DatasetView& first) {
  const bool both_are_single = input.sides.size() == 1 && first.sides.size() == 1;
  if (both_are_single || tails_of(input) == tails_of(first)) return;
  const auto shown = [](const DatasetView& one) {
    return one.sides.front().tail.empty() ? "one dataset" : list_some(tails_of(one));
  };
  throw Error(
      ErrorKind::data,
      fmt::format("this is {}, but {} is {}; all inputs need the same languages, and alignments in all "
                  "or none",
                  shown(input), first.prefix, shown(first)),
      input.prefix);
}

void warn_of_lone_side(Job& job, const DatasetView& input) {
  const std::string& prefix = input.first_shard().prefix;
  const std::optional<PairName> pair = parse_pair_name(file_name_of(prefix));
  if (input.sides.size() > 1 || !pair || !has_files(sibling_of(prefix, pair->other_stem()))) return;
  job.warn(
      {fmt::format("this is one side of a pair, and the result will not match the other; for both, name {}",
                   sibling_of(prefix, pair->split)),
       prefix});
}

std::uint64_t length_of_pieces(const DatasetView& dataset) {
  const Manifest* manifest = dataset.first_shard().record();
  return manifest != nullptr ? manifest->cut_at : 0;
}

/// Rows are compared whole, so a document equals none of its pieces.
void require_same_cuts(const DatasetView& reference, const DatasetView& input) {
  if (length_of_pieces(reference) == length_of_pieces(input)) return;
  throw Error(
      ErrorKind::usage,
      fmt::format(
          "--split-long has not cut this and {} alike, so --against would miss the copies of long documents; "
          "name the datasets from before the cut, or cut both at one length, or use --exclude",
          input.name),
      reference.name);
}

void refuse_holding_out_pieces(const DatasetView& input) {
  if (length_of_pieces(input) == 0) return;
  throw Error(ErrorKind::usage,
              "--split-long has cut its documents, so their pieces would lie on both sides of "
              "--valid-fraction; hold out before the cut, or in the same job",
              input.name);
}

/// It differs if the track has changed in any way that its rows could. A member that is set only once, or
/// that only grows or shrinks, needs only its size here.
auto findings_of(const InputTrack& track) {
  static const Manifest kNoOrigin;
  const Manifest& origin = track.origin ? *track.origin : kNoOrigin;
  return std::tuple(track.storage, track.widest_id, track.columns.size(), track.kept_keys.size(),
                    track.symbols, track.vocabulary.get(), track.dictionary_path, track.tokenizer.get(),
                    track.is_all_held_out, track.origin.has_value(), origin.options.size(), origin.subword,
                    origin.dictionary.has_value(), origin.tokenizer.has_value(),
                    origin.tokenizer && origin.tokenizer->frame);
}

class InputOpener {
 public:
  InputOpener(Job& job, const SelectOptions& options) : job_(job), options_(options) {}

  SelectInputs open(const Condition* where) && {
    const std::vector<DatasetView> named = open_datasets(options_.prefixes, {.with_alignments = true});
    inputs_.tails = tails_of(named.front());
    add_tracks();
    for (const DatasetView& input : named) {
      require_same_sides(input, named.front());
      warn_of_lone_side(job_, input);
      if (options_.valid_fraction != 0) refuse_holding_out_pieces(input);
      if (where != nullptr) require_kept_keys(*where, input);
      add_input(input);
    }
    add_references(named);
    settle_tokenizer();
    inputs_.delimiter = find_delimiter(job_, options_, inputs_, unrecorded_, caches_[0]);
    return finish();
  }

  SelectInputs reopen(ListedInputs listed) && {
    static_cast<ListedInputs&>(inputs_) = std::move(listed);
    add_tracks();
    for (const std::uint64_t number : inputs_.telling_shards) {
      const RowShard& shard = inputs_.set.shards[number];
      DatasetPaths paths{shard.prefixes[0]};
      for (const std::string& prefix : shard.prefixes)
        paths.sides.push_back({inputs_.tails[paths.sides.size()], {prefix}});
      add_to_tracks(open_dataset(paths, {.with_alignments = true}).sides_of_shard(0));
    }
    settle_tokenizer();
    return finish();
  }

 private:
  void add_tracks() {
    for (const std::string& tail : inputs_.tails) {
      inputs_.tracks.push_back({tail});
      checks_.emplace_back(Use::written_as_one, job_.warner());
    }
    caches_.resize(checks_.size());
  }

  SelectInputs finish() {
    for (InputTrack& track : inputs_.tracks) {
      if (wants_words(options_) && !track.holds_alignments) find_detokenizer(track);
    }
    inputs_.tokenizer_record = record_of_tokenizer();
    return std::move(inputs_);
  }

  /// Returns whether the shard has told anything new.
  bool add_to_tracks(const std::vector<DatasetInfo>& shard) {
    bool is_telling = false;
    for (std::size_t track = 0; track < shard.size(); ++track) {
      const auto before = findings_of(inputs_.tracks[track]);
      add_to_track(shard[track], track);
      is_telling |= findings_of(inputs_.tracks[track]) != before;
    }
    return is_telling;
  }

  void add_input(const DatasetView& input) {
    for (std::size_t shard = 0; shard < input.shard_count(); ++shard) {
      const std::vector<DatasetInfo> tracks = input.sides_of_shard(shard);
      if (add_to_tracks(tracks)) inputs_.telling_shards.push_back(inputs_.set.shards.size());
      inputs_.set.add_shard(inputs_.names.size(), tracks);
    }
    for (std::size_t track = 0; track < input.sides.size(); ++track)
      add_to_history(input, track, inputs_.tracks[track].history);
    const DatasetInfo& first = input.first_shard();
    if (first.format().has_documents() && first.tokenizer() == nullptr) unrecorded_.push_back(first);
    inputs_.names.push_back(input.name);
  }

  void add_references(const std::vector<DatasetView>& named) {
    std::vector<DatasetView> references = open_datasets(options_.against, {.with_alignments = true});
    std::set<decltype(os::Status::identity)> known;
    const auto is_new = [&](const DatasetView& dataset) {
      const DatasetInfo& first = dataset.first_shard();
      return known.insert(os::status(first.prefix + std::string(first.format().data_suffix)).value().identity)
          .second;
    };
    std::ranges::for_each(named, is_new);
    for (const DatasetView& reference : references) {
      if (!is_new(reference) && std::ranges::count(named, reference.prefix, &DatasetView::prefix) != 0)
        throw Error(ErrorKind::usage, "this is an input too, so --against would drop all of its rows",
                    reference.name);
      for (const DatasetView& input : named) require_same_cuts(reference, input);
    }
    std::vector<DatasetView> held_out;
    const auto protect_held_out_of = [&](const DatasetView& dataset) {
      std::optional<DatasetView> found = open_held_out_of(dataset);
      if (found && is_new(*found)) held_out.push_back(std::move(*found));
    };
    std::ranges::for_each(named, protect_held_out_of);
    std::ranges::for_each(references, protect_held_out_of);
    std::ranges::move(held_out, std::back_inserter(references));
    for (const DatasetView& reference : references) {
      require_same_sides(reference, named.front());
      add_reference(reference, named.front());
    }
    std::ranges::sort(inputs_.shortened_rows);
  }

  /// Its ids must mean the same as the inputs', but it has no say in what is written.
  void add_reference(const DatasetView& reference, const DatasetView& first_input) {
    for (std::size_t side = 0; side < reference.sides.size(); ++side) {
      CompatibilityCheck check(Use::written_as_one, job_.warner());
      for (const DatasetView* dataset : {&first_input, &reference}) {
        DatasetInfo info = as_read(dataset->sides[side].shards.front());
        if (info.manifest) info.manifest->held_out = false;
        check.add(info);
      }
    }
    for (std::size_t shard = 0; shard < reference.shard_count(); ++shard)
      inputs_.set.add_shard(inputs_.names.size() + inputs_.references.size(),
                            reference.sides_of_shard(shard));
    for (const DatasetInfo& shard : reference.sides.front().shards) {
      if (shard.record() != nullptr)
        std::ranges::copy(shard.record()->shortened_rows, std::back_inserter(inputs_.shortened_rows));
    }
    inputs_.references.push_back(reference.name);
  }

  /// Rows are converted on their way, so documents may come from any formats.
  static DatasetInfo as_read(DatasetInfo info) {
    if (info.format().has_documents()) info.shape.storage = {Layout::megatron, IdType::int32};
    return info;
  }

  void add_to_track(const DatasetInfo& info, std::size_t number) {
    const std::string& prefix = info.prefix;
    if (info.manifest_is_stale) {
      throw Error(ErrorKind::data,
                  "the files are not those that the manifest lists; 'lmprep verify' tells more", prefix);
    }
    if (number == 0 && info.holds_alignments())
      throw Error(ErrorKind::usage, "alignments are selected with their pair; name the split", prefix);

    DatasetInfo checked = as_read(info);
    // A new split keeps its own parts apart, whatever was held out before.
    if (checked.manifest && options_.valid_fraction != 0) checked.manifest->held_out = false;
    checks_[number].add(checked);

    InputTrack& track = inputs_.tracks[number];
    const Storage storage = info.shape.storage;
    if (track.widest_id == 0) track.storage = storage;
    if (track.storage != storage) track.storage.reset();
    track.widest_id = std::max(track.widest_id, size_of(storage.id_type));
    track.holds_alignments = info.holds_alignments();
    track.columns = info.columns;
    add_kept_keys(info, track.kept_keys);
    track.is_all_held_out &= info.manifest && info.manifest->held_out;
    if (info.manifest) inherit_origin(*info.manifest, track.origin);
    if (!track.holds_alignments) find_meaning(info, number);
  }

  void find_meaning(const DatasetInfo& info, std::size_t number) {
    InputTrack& track = inputs_.tracks[number];
    std::optional<std::uint64_t> symbols;
    if (!info.format().has_documents()) {
      const StoredDataset dataset(DatasetFiles::reopen(info), {}, caches_[number]);
      if (dataset.dictionary_path != track.dictionary_path) dataset.check_dictionary_digest();
      symbols = dataset.symbols();
      if (!symbols && info.manifest && info.manifest->dictionary)
        symbols = info.manifest->dictionary->symbols;
      if (!track.vocabulary) {
        track.vocabulary = dataset.vocabulary;
        track.dictionary_path = dataset.dictionary_path;
      }
    } else if (info.tokenizer() != nullptr) {
      symbols = info.tokenizer()->symbols;
      if (wants_words(options_) && !track.tokenizer) track.tokenizer = tokenizer_for(info);
    }
    if (symbols) track.symbols = symbols;
    if (symbols || options_.prefixes.size() == 1) return;
    job_.warn_once(
        {"no manifest or dictionary shows that its ids mean the same as the other inputs'", info.prefix});
  }

  /// Null if none was chosen, and the recorded one is gone.
  std::shared_ptr<const LoadedTokenizer> tokenizer_for(const DatasetInfo& info) {
    const std::string& name = options_.tokenizer_model;
    if (name.empty()) return caches_[0].get_recorded_tokenizer(info).tokenizer;
    const FoundTokenizer chosen{name, caches_[0].get_tokenizer(name, rank_file_options(*info.tokenizer()))};
    caches_[0].check_chosen_tokenizer(job_, chosen, info);
    return chosen.tokenizer;
  }

  void load_chosen() {
    const std::optional<Manifest>& origin = inputs_.tracks[0].origin;
    const Manifest::TokenizerRecord* record = origin && origin->tokenizer ? &*origin->tokenizer : nullptr;
    const auto chosen = caches_[0].get_tokenizer(
        options_.tokenizer_model, record != nullptr ? rank_file_options(*record) : TokenizerOptions());
    for (InputTrack& track : inputs_.tracks) track.tokenizer = chosen;
  }

  /// That of documents, which have one track.
  const LoadedTokenizer* tokenizer() const { return inputs_.tracks[0].tokenizer.get(); }

  void settle_tokenizer() {
    if (!options_.tokenizer_model.empty()) load_chosen();
    if (!inputs_.format().has_documents()) return;
    std::optional<std::uint64_t>& symbols = inputs_.tracks[0].symbols;
    if (tokenizer() == nullptr) {
      if (!needs_words(options_)) return;
      throw Error(ErrorKind::usage,
                  "--filter, --exclude and --dedup near need the text, and no manifest names a tokenizer "
                  "that is still "
                  "there; pass --tokenizer-model",
                  inputs_.names.front());
    }
    const std::uint64_t size = tokenizer()->traits().size;
    if (symbols.value_or(size) != size) {
      throw Error(ErrorKind::data,
                  fmt::format("this tokenizer has {} tokens, but the inputs were made with one of {}", size,
                              *symbols),
                  options_.tokenizer_model);
    }
    symbols = size;
  }

  void find_detokenizer(InputTrack& track) {
    if (inputs_.format().has_documents()) {
      if (track.tokenizer) track.detokenizer = make_token_detokenizer(track.tokenizer);
      return;
    }
    try {
      track.detokenizer = detokenizer_of_words(track);
    } catch (const Error& error) {
      if (needs_words(options_) || error.kind() != ErrorKind::not_found) throw;
    }
  }

  std::unique_ptr<Detokenizer> detokenizer_of_words(InputTrack& track) {
    if (!track.vocabulary) {
      throw Error(ErrorKind::not_found,
                  "--filter, --exclude and --dedup near need the words; put the dictionary here",
                  track.dictionary_path);
    }
    const Manifest* origin = track.origin ? &*track.origin : nullptr;
    const std::optional<Subwords> subwords =
        find_subwords(job_, *track.vocabulary, origin, track.dictionary_path, options_.tokenizer_model);
    if (!subwords && !options_.exclude.empty()) {
      throw Error(ErrorKind::usage,
                  "the words are a tokenizer's ids, so --exclude would find no test text in them; pass "
                  "--tokenizer-model",
                  track.dictionary_path);
    }
    if (subwords && subwords->tokenizer) track.tokenizer = subwords->tokenizer;
    return make_word_detokenizer(track.vocabulary, subwords.value_or(Subwords()));
  }

  Manifest::TokenizerRecord record_of_tokenizer() const {
    const InputTrack& track = inputs_.tracks[0];
    if (track.origin && track.origin->tokenizer) return *track.origin->tokenizer;
    if (!inputs_.format().has_documents()) {
      const Format* output = format_named(options_.format);
      if (!track.vocabulary || output == nullptr || !output->has_documents()) return {};
      return {"", digest_file(track.dictionary_path).hash, track.vocabulary->size(), kEos};
    }
    if (tokenizer() == nullptr) return {};
    const LoadedTokenizer::Traits& traits = tokenizer()->traits();
    return {traits.path, traits.digest, traits.size, inputs_.delimiter};
  }

  Job& job_;
  const SelectOptions& options_;
  SelectInputs inputs_;
  /// By track.
  std::deque<CompatibilityCheck> checks_;
  std::vector<DictionaryCache> caches_;
  /// The first shard of each input whose manifest, if it has one, names no tokenizer.
  std::vector<DatasetInfo> unrecorded_;
};

}  // namespace

SelectInputs open_select_inputs(Job& job, const SelectOptions& options, const Condition* where) {
  return InputOpener(job, options).open(where);
}

SelectInputs reopen_select_inputs(Job& job, const SelectOptions& options, ListedInputs listed) {
  return InputOpener(job, options).reopen(std::move(listed));
}

}  // namespace lmprep
