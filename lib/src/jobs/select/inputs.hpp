// From the names of datasets to their files, and to what their ids mean.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lmprep/select.hpp"
#include "rows/row_set.hpp"
#include "rows/stored_dataset.hpp"
#include "rows/text/detokenizer.hpp"
#include "text/where/condition.hpp"

namespace lmprep {

/// What all inputs have in common in one track.
struct InputTrack {
  /// What follows the split in its name, such as `.de-en.de`. Empty unless a pair was named by its split.
  std::string tail;
  bool holds_alignments = false;
  Columns columns = {};
  /// Those of any input's metadata.
  std::vector<std::string> kept_keys = {};
  /// Set if all inputs have the same.
  std::optional<Storage> storage = {};
  std::size_t widest_id = 0;
  std::optional<std::uint64_t> symbols = {};
  /// Null if no input has its dictionary beside it.
  std::shared_ptr<const Vocabulary> vocabulary = {};
  std::string dictionary_path = {};
  /// Null unless it was chosen or words are wanted, and for most of fairseq's datasets.
  std::shared_ptr<const LoadedTokenizer> tokenizer = {};
  /// Null unless words are wanted and to be had, and for alignments.
  std::shared_ptr<const Detokenizer> detokenizer = {};
  /// How the inputs were made, as far as their manifests agree.
  std::optional<Manifest> origin = {};
  Manifest::History history = {};
  bool is_all_held_out = true;
};

/// What a sharded job stores of its inputs, so that a task need not open them all.
struct ListedInputs {
  /// As they were given.
  std::vector<std::string> names = {};
  /// The datasets that rows are only compared with. In `set`, they come after the inputs, as further ones.
  std::vector<std::string> references = {};
  /// Those of the references, sorted.
  std::vector<ShortenedRow> shortened_rows = {};
  /// Without its form and its units.
  RowSet set = {};
  std::optional<std::uint32_t> delimiter = {};
  /// Those of the tracks.
  std::vector<std::string> tails = {};
  /// The few shards that told something new of a track. They alone give the same tracks as all do, but for
  /// what only a manifest needs.
  std::vector<std::uint64_t> telling_shards = {};
};

/// Datasets that were found compatible.
struct SelectInputs : ListedInputs {
  std::vector<InputTrack> tracks = {};
  /// For a manifest of documents, where a dictionary stands in for a tokenizer. Without symbols if unknown.
  Manifest::TokenizerRecord tokenizer_record = {};

  /// The tracks of text, which come before that of alignments.
  std::size_t sides() const { return tracks.size() > 1 && !tracks[1].holds_alignments ? 2 : 1; }
  bool is_reference(const RowShard& shard) const { return shard.input >= names.size(); }
  const Format& format() const { return *set.shards.front().format; }
};

/// Reads headers and manifests, and the first few ids of a dataset whose delimiter nothing names.
SelectInputs open_select_inputs(Job& job, const SelectOptions& options, const Condition* where);
SelectInputs reopen_select_inputs(Job& job, const SelectOptions& options, ListedInputs listed);

inline bool needs_words(const SelectOptions& options) {
  return options.dedup == Dedup::near || !options.exclude.empty() || !options.filter.empty();
}

/// Some steps do better with the text, but go on without it.
inline bool wants_words(const SelectOptions& options) {
  return needs_words(options) || options.split_long || options.tokens || !options.weights.empty() ||
         !options.dropped.empty();
}

}  // namespace lmprep
