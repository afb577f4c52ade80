// What a job wants one of its datasets to be, before it has any ids.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataset/format.hpp"

namespace lmprep {

inline constexpr std::uint64_t kNoShardLimit = UINT64_MAX;

/// A place between two documents of a dataset with an index, by what lies before it.
struct IndexPlace {
  std::uint64_t sentences = 0;
  std::uint64_t documents = 0;
  std::uint64_t tokens = 0;

  /// Of a part that becomes a dataset of this format.
  std::uint64_t rows(const Format& format) const { return format.has_documents() ? documents : sentences; }
};

struct OutputSpec {
  struct HeldOutName {
    std::string stem;
    std::string own_folder;
  };

  std::string stem;
  Storage storage;
  /// Each part stays a dataset of its own. Only for a format with an index.
  bool keeps_parts = false;
  std::uint64_t shard_tokens = kNoShardLimit;
  /// Where each shard of a format with an index ends, if the job has decided that itself. The sides of a pair
  /// must be cut at the same rows.
  std::vector<IndexPlace> shard_ends = {};
  /// Within the destination.
  std::string folder = {};
  Columns columns = {};
  /// Of the rows' metadata.
  std::vector<std::string> kept_keys = {};

  /// Without symbols if nothing shows it.
  Manifest::TokenizerRecord tokenizer = {};
  /// For a format whose files name the tokenizer. Empty if it has no name.
  std::string tokenizer_name = {};
  /// Whether the job chose the type of the ids, as against keeping that of inputs in the same format.
  bool chose_id_type = true;

  /// Whether its rows must not be trained on.
  bool held_out = false;
  /// Whether the run writes both rows to train on and rows that it holds out.
  bool has_other_split = false;
  /// The folder that it has in such a run.
  std::string own_folder = {};
  /// In any other run: where that would have put the held-out rows.
  std::optional<HeldOutName> unwritten_held_out = {};

  const Format& format() const { return *storage.format; }
  /// Whether readers will find its rows by their delimiter alone.
  bool is_read_by_delimiter() const;
  /// Whether its files are numbered, even if there turns out to be only one.
  bool is_sharded() const;
  /// Relative to the destination: the stem of the shard, or that of the whole if it has none.
  std::string stem_of_shard(std::uint64_t number, std::uint64_t count) const;
};

/// What --shard-tokens means for a format, whether or not it is given.
std::uint64_t shard_tokens_for(const Format& format, std::optional<std::uint64_t> given);

/// Throws if the shards would be too many for their names, and for a folder. Unless a format is cut anywhere,
/// each shard has one of the `rows` at least.
void check_shard_count(const OutputSpec& spec, std::uint64_t tokens, std::uint64_t rows = UINT64_MAX);

/// Refuses a run whose files their trainer would misread, and warns of what it would need besides.
void check_for_trainer(std::span<const OutputSpec> specs, const std::string& directory, const Warn& warn);

/// For a job's summary: which trainers apply the dataset's loss mask. Empty if it has none.
std::string mask_readers_of(const OutputSpec& spec);

}  // namespace lmprep
